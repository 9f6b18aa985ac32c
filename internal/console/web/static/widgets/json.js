// JSON laid out as a tree that folds.
import { h } from '../lib/dom.js';
import { count, plural } from '../lib/format.js';
import { visible } from './text.js';

const OPEN_DEPTH = 3;
const ITEMS_A_STEP = 200;
const OPEN_LINES = 400;

/**
 * Draws a value. The folds are kept in the value itself, and so last as long as its message.
 * @param {import('../lib/json.js').Value} root
 * @param {string} sought
 * @param {() => void} changed Called after a fold.
 * @returns {import('../lib/dom.js').View}
 */
export function jsonTree(root, sought, changed) {
  let lines = 0;
  const draw = (value, depth, comma) => {
    lines++;
    const key = value.key && [h('span.json-key', visible(value.key, sought)), ': '];
    if (!value.items?.length) {
      const text = value.text ?? value.brackets;
      return h('div', key, h('span', { class: text[0] === '"' ? 'json-string' : 'json-literal' }, visible(text, sought)), comma);
    }
    value.open ??= depth < OPEN_DEPTH && lines < OPEN_LINES;
    value.shown ??= ITEMS_A_STEP;
    const { items, brackets, open, shown } = value;
    const change = (changes) => () => {
      Object.assign(value, changes);
      changed();
    };
    const size = plural(items.length, brackets === '{}' ? 'key' : 'item');
    return h('div',
      h('button.fold', { 'aria-expanded': String(open), 'aria-label': `${value.key ?? 'Value'}, ${size}`, onclick: change({ open: !open }) }),
      key, brackets[0],
      open
        ? h('div.json-items',
          items.slice(0, shown).map((item, i) => draw(item, depth + 1, i < items.length - 1 && ',')),
          items.length > shown && h('button.link', { onclick: change({ shown: shown + ITEMS_A_STEP }) }, `${count(items.length - shown)} more`))
        : h('span.muted', ` ${size} `),
      brackets[1], comma);
  };
  return h('div.code.json', draw(root, 0, false));
}
