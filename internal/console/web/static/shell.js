// The frame around every page: navigation, and what stands in for a page that has nothing to show.
import { h, redraw } from './lib/dom.js';
import { clock } from './lib/format.js';
import { href } from './lib/route.js';
import { empty, link, notice } from './widgets/parts.js';
import { plain } from './widgets/text.js';

/**
 * @typedef {object} State
 * @property {boolean} paused
 * @property {string} [place] Names the open page.
 * @property {string} [section]
 * @property {import('./pages/index.js').Page} [page]
 * @property {any} [data] The last that the page loaded.
 * @property {any} [cluster] The API's overview.
 * @property {Error & {status?: number}} [error] Why the last refresh failed.
 */

const SECTIONS = [['', 'Overview'], ['topics', 'Topics'], ['groups', 'Groups'], ['brokers', 'Brokers'], ['fleet', 'Fleet']];

/** @type {(state: State) => import('./lib/dom.js').View[]} */
export function shell(state) {
  const { page, data, error, cluster, paused } = state;
  const [tone, word] = paused ? ['idle', 'Paused'] : error || cluster?.connected === false ? ['warn', 'Stale'] : ['good', 'Live'];
  const onclick = () => {
    state.paused = !paused;
    redraw();
  };
  return [
    h('header.top', h('div',
      h('a.brand', { href: '#/' }, h('img', { src: 'logo.svg', alt: '', width: 22, height: 22 }), 'Millrace'),
      h('nav', SECTIONS.map(([name, title]) => h('a', { href: href([name]), 'aria-current': name === state.section && 'page' }, title))),
      h('button.button.pulse', { class: tone, title: paused ? 'Resume refreshing' : 'Pause refreshing', onclick }, word))),
    h('main', { tabindex: -1 },
      trouble(state),
      data?.warnings?.length > 0 && cluster?.connected && notice('warn', 'Some of this is incomplete', ...data.warnings.map(plain)),
      h('div.page', { key: state.place }, data ? page.view(data) : standIn(error))),
  ];
}

/** @type {(state: State) => import('./lib/dom.js').Child} */
function trouble({ data, error, cluster }) {
  if (error && !error.status) return notice('bad', 'No connection', error.message);
  if (cluster?.connected === false) {
    return notice(cluster.error ? 'bad' : 'idle', cluster.error ? 'Kafka is away' : 'Connecting to Kafka',
      cluster.error && plain(cluster.error),
      `The console keeps trying ${cluster.seeds.join(', ')}.${cluster.sampled ? ` These numbers are from ${clock(cluster.sampled)}.` : ''}`);
  }
  return error && error.status !== 404 && notice('bad', data ? 'The page could not be refreshed' : 'The page could not be loaded', plain(error.message));
}

/** @type {(error?: State['error']) => import('./lib/dom.js').Child} */
function standIn(error) {
  if (!error) return h('p.loading', { role: 'status' }, 'Loading…');
  return error.status === 404 && empty('Not found', plain(error.message), link([], 'Go to the overview'));
}
