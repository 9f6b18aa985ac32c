// One message: a row that opens. How it is shown is kept in the message itself.
import { h, redraw } from '../lib/dom.js';
import { bytes, count, moment } from '../lib/format.js';
import { parse } from '../lib/json.js';
import { idOf } from '../lib/reader.js';
import { hex, hexDump } from './hex.js';
import { jsonTree } from './json.js';
import { link, segments } from './parts.js';
import { clip, plain, visible } from './text.js';

/** @typedef {import('../lib/dom.js').Child} Child */
/** @typedef {{topic: string, search: string, get: import('../lib/api.js').Get}} Context */
/** @typedef {{encoding: 'text'|'base64', data: string, size: number, cut: boolean}} Data */

const PREVIEW = 240;
const BEFORE_MATCH = 24;
const SHOWN_A_STEP = 64 << 10;

/** @type {(data: Data) => Uint8Array} */
const bytesOf = ({ encoding, data }) =>
  encoding === 'text' ? new TextEncoder().encode(data) : Uint8Array.from(atob(data), (c) => c.charCodeAt(0));

/** @type {(data: Data|null, search: string, most: number) => Child} */
function brief(data, search, most) {
  if (!data?.size) return h('span.muted', data ? 'empty' : 'null');
  if (data.encoding !== 'text') {
    const head = bytesOf({ ...data, data: data.data.slice(0, 4 * most) });
    return [h('span.control', 'hex'), ' ', clip(hex(head), most)];
  }
  return visible(clip(data.cut ? `${data.data}…` : data.data, most), search);
}

/** Drops the start of a text, if a row would else end before the match. @type {(data: Data|null, search: string) => Data|null} */
function nearMatch(data, search) {
  const at = data?.encoding === 'text' ? data.data.toLowerCase().indexOf(search.toLowerCase()) : -1;
  return at > 2 * BEFORE_MATCH ? { ...data, data: `…${data.data.slice(at - BEFORE_MATCH)}` } : data;
}

/** @type {(message: any, context: Context) => Child} */
export function messageRow(message, context) {
  const change = (changes) => {
    Object.assign(message, changes, { drawn: null });
    redraw();
  };
  // A refresh changes no message, so each is described only when it is touched.
  message.drawn ??= h('div.message', { key: idOf(message) },
    h('button', { 'aria-expanded': String(message.open === true), onclick: () => change({ open: !message.open }) },
      h('span', message.partition), h('span', message.offset), h('span.muted', message.time ? moment(message.time) : '–'),
      h('span.data', { class: !message.key && 'absent' }, brief(message.key, context.search, PREVIEW)),
      h('span.data', brief(nearMatch(message.value, context.search), context.search, PREVIEW))),
    message.open && detail(message, context, change));
  return message.drawn;
}

/** @type {(message: any, context: Context, change: (changes: object) => void) => Child} */
function detail(message, { topic, search, get }, change) {
  const { partition, offset, key, value, headers, header_count: headerCount } = message;
  if (message.tree === undefined) message.tree = value?.encoding === 'text' && !value.cut ? parse(value.data) : null;
  const forms = [message.tree && ['json', 'JSON'], value?.encoding === 'text' && ['text', 'Text'], ['hex', 'Hex']].filter(Boolean);
  const form = message.form ?? forms[0][0];
  const cut = headerCount > headers.length || [key, value, ...headers.flatMap((header) => [header.name, header.value])].some((data) => data?.cut);
  const loadWhole = () => get(['topics', topic, 'messages', partition, offset]).then(
    (whole) => change({ ...whole, tree: undefined, error: null }), (error) => change({ error: error.message }));
  const fact = (name, content) => [h('dt', name), h('dd', content)];
  const code = (data) => h('code', brief(data, search, SHOWN_A_STEP));

  return h('div.detail',
    h('div',
      h('div.actions',
        value?.size > 0 && segments('Show the value as', forms, form, (chosen) => change({ form: chosen })),
        cut && h('button.link', { onclick: loadWhole }, 'This is cut short. Load the whole message')),
      message.error && h('p.ink.bad', { role: 'alert' }, plain(message.error)),
      body(message, form, search, change)),
    h('div',
      h('h3', 'Message'),
      h('dl.facts',
        fact('Key', code(key)), fact('Time', h('span.time', message.time ?? '–')), fact('Size', bytes(value?.size ?? 0)),
        fact('Link', link(['topics', topic, 'messages'], `Partition ${partition}, offset ${offset}`, { partition, offset, open: idOf(message) }))),
      h('h3', headerCount ? `Headers (${count(headerCount)})` : 'No headers'),
      h('dl.facts', headers.map((header) => fact(code(header.name), code(header.value))))));
}

/** @type {(message: any, form: string, search: string, change: (changes: object) => void) => Child} */
function body({ value, tree, shown = SHOWN_A_STEP }, form, search, change) {
  if (!value?.size) return h('p.code.muted', value ? 'The value is empty.' : 'No value: this is a tombstone.');
  if (form === 'json') return jsonTree(tree, search, () => change({}));
  const whole = form === 'hex' ? bytesOf(value) : value.data;
  return [
    form === 'hex' ? hexDump(whole.subarray(0, shown)) : h('pre.code', { tabindex: 0 }, visible(clip(whole, shown), search)),
    whole.length > shown && h('button.link', { onclick: () => change({ shown: shown * 2 }) }, 'Show more'),
  ];
}
