// The small parts that every page is made of.
import { h } from '../lib/dom.js';
import { href } from '../lib/route.js';
import { plain } from './text.js';

/** @typedef {import('../lib/dom.js').View} View */
/** @typedef {import('../lib/dom.js').Child} Child */
/** @typedef {'good'|'warn'|'bad'|'idle'} Tone */

/** @type {(path: string[], text?: string, query?: import('../lib/route.js').Query) => View} */
export const link = (path, text = path.at(-1), query = {}) => h('a', { href: href(path, query) }, plain(text));

/** @type {(title: string, options?: {parent?: Child, beside?: Child, below?: Child, actions?: Child}) => View} */
export const heading = (title, { parent, beside, below, actions } = {}) =>
  h('header.heading',
    h('div', parent && h('div.parent', parent), h('div.title', h('h1', plain(title)), beside), below && h('p.muted', below)),
    actions && h('div.actions', actions));

/** @type {(title: string, content: Child, aside?: Child) => View} */
export const card = (title, content, aside) =>
  h('section.card', h('header', h('h2', title), aside && h('div.aside', aside)), content);

/** @type {(figures: [label: string, value: Child, note?: Child][]) => View} */
export const figures = (all) =>
  h('dl.figures', all.map(([label, value, note]) => h('div', h('dt', label), h('dd', value, note && h('small', note)))));

/** @type {(tone: Tone, text: string) => View} */
export const badge = (tone, text) => h('span.badge', { class: tone }, text);

/** @type {(text: string) => View} */
export const tag = (text) => h('span.tag', text);

/** @type {(title: string, ...advice: Child[]) => View} */
export const empty = (title, ...advice) => h('div.empty', h('strong', title), advice.map((a) => (a?.tag ? a : h('p', a))));

/** @type {(tone: Tone, title: string, ...details: Child[]) => View} */
export const notice = (tone, title, ...details) =>
  h('div.notice', { class: tone, role: tone === 'bad' ? 'alert' : 'status' }, h('strong', title), details.map((d) => d && h('p', d)));

/** @type {(share: number) => View} */
export const meter = (share) => h('span.meter', { '--share': Math.min(share || 0, 1), 'aria-hidden': 'true' });

/** A number that should be zero. @type {(n: number, text: string, tone?: Tone) => View} */
export const alarm = (n, text, tone = 'bad') => h('span', { class: n > 0 ? `ink ${tone}` : 'muted' }, text);

/** @type {(label: string, choices: [value: string, text: string][], chosen: string, choose: (value: string) => void) => View} */
export const segments = (label, choices, chosen, choose) =>
  h('div.segments', { role: 'group', 'aria-label': label }, choices.map(([value, text]) =>
    h('button', { type: 'button', 'aria-pressed': String(value === chosen), onclick: () => choose(value) }, text)));

/** @type {(items: Child[]) => Child} */
export const commas = (items) => (items.length ? items.map((item, i) => [i > 0 && ', ', item]) : h('span.muted', '–'));
