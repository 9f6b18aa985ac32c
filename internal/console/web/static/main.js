// Opens the page that the address names, and keeps it fresh.
import { client, sleep } from './lib/api.js';
import { patch, redraw } from './lib/dom.js';
import { current } from './lib/route.js';
import { pageAt } from './pages/index.js';
import { shell } from './shell.js';
import { plain } from './widgets/text.js';

const REFRESH = 2000;

/** @type {import('./shell.js').State} */
const state = { paused: false };
let leave = new AbortController();
let due = false;

/** Leaves the open page for the one in the address. */
async function open() {
  leave.abort();
  leave = new AbortController();
  const { signal } = leave;
  const { path, query } = current();
  const get = client(signal);
  const page = pageAt(path, { get, query, signal });
  const place = JSON.stringify(path);
  if (place !== state.place) {
    if (state.place) document.querySelector('main')?.focus({ preventScroll: true });
    Object.assign(state, { place, section: path[0] ?? '', data: null, error: null });
    scrollTo(0, 0);
  }
  state.page = page;
  document.title = `${plain(page.title)} · Millrace`;
  redraw();

  for (let first = true; !signal.aborted; first = false) {
    // oxlint-disable no-await-in-loop -- a refresh waits for the one before it
    if (first || !(state.paused || document.hidden)) await refresh(page, get, signal);
    await sleep(REFRESH);
  }
}

/** @type {(page: import('./pages/index.js').Page, get: import('./lib/api.js').Get, signal: AbortSignal) => Promise<void>} */
async function refresh(page, get, signal) {
  const overview = get(['overview']);
  const [cluster, data] = await Promise.allSettled([overview, page.load(overview)]);
  if (signal.aborted) return;
  state.cluster = cluster.value ?? state.cluster;
  state.error = data.reason ?? cluster.reason;
  state.data = state.error?.status === 404 ? null : (data.value ?? state.data);
  redraw();
}

addEventListener('redraw', () => {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    patch(document.getElementById('app'), shell(state));
  });
});
addEventListener('resize', redraw);
addEventListener('hashchange', open);
open();
