// A table that sorts, filters and pages. Its state is in the address.
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { adjust, current } from '../lib/route.js';
import { empty } from './parts.js';

const PAGE = 50;
const collator = new Intl.Collator('en', { numeric: true });

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => any} value What it is sorted by, and shows unless it has a cell or a number.
 * @property {(row: Row) => import('../lib/dom.js').Child} [cell]
 * @property {(value: number) => import('../lib/dom.js').Child} [number] The format of a column of numbers.
 * @property {boolean} [minor] Left out on a narrow screen.
 */

/**
 * The box that filters a table.
 * @param {string} id The table's.
 * @param {string} label
 * @returns {import('../lib/dom.js').View}
 */
export const filterBox = (id, label) =>
  h('input.filter', {
    type: 'search', placeholder: label, 'aria-label': label, spellcheck: 'false', value: current().query[`${id}.filter`] ?? '',
    oninput: (event) => adjust({ [`${id}.filter`]: event.target.value, [`${id}.page`]: null }),
  });

/**
 * @template Row
 * @param {string} id Tells the tables of one page apart.
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {{key?: (row: Row) => string, sort?: string, none?: import('../lib/dom.js').Child}} [options]
 *   The key names a row, and is what the filter reads; it is the first column unless given. Sort is a title, after a
 *   minus for descending.
 * @returns {import('../lib/dom.js').Child}
 */
export function table(id, rows, columns, { key = columns[0].value, sort = columns[0].title, none } = {}) {
  if (!rows.length) return none ?? empty('Nothing here');
  const { query } = current();
  const words = (query[`${id}.filter`] ?? '').toLowerCase().split(/\s+/);
  const found = rows.filter((row) => words.every((word) => String(key(row)).toLowerCase().includes(word)));
  if (!found.length) return empty('Nothing matches the filter', `It hides all ${count(rows.length)}.`);

  const order = query[`${id}.sort`] ?? sort;
  const sign = order.startsWith('-') ? -1 : 1;
  const by = columns.find((column) => column.title === order.replace(/^-/, '')) ?? columns[0];
  const compare = by.number ? (a, b) => (a ?? -1) - (b ?? -1) : collator.compare;
  found.sort((a, b) => sign * compare(by.value(a), by.value(b)) || collator.compare(key(a), key(b)));

  const pages = Math.ceil(found.length / PAGE);
  const page = Math.min(Math.max(Math.trunc(query[`${id}.page`]) || 1, 1), pages);
  const classes = (column) => [column.number && 'number', column.minor && 'minor'].filter(Boolean).join(' ');
  const head = (column) => {
    const descend = column === by ? sign > 0 : column.number;
    const onclick = () => adjust({ [`${id}.sort`]: (descend ? '-' : '') + column.title, [`${id}.page`]: null });
    return h('th', { class: classes(column), scope: 'col', 'aria-sort': column === by && (sign > 0 ? 'ascending' : 'descending') },
      h('button', { onclick }, column.title));
  };
  const cell = (column, row) => column.cell?.(row) ?? column.number?.(column.value(row)) ?? column.value(row);
  const turn = (text, to) => h('button.button', { disabled: to < 1 || to > pages, onclick: () => adjust({ [`${id}.page`]: to }) }, text);
  return [
    h('div.scroll', h('table', { id },
      h('thead', h('tr', columns.map(head))),
      h('tbody', found.slice((page - 1) * PAGE, page * PAGE).map((row) =>
        h('tr', { key: key(row) }, columns.map((column) => h('td', { class: classes(column) }, cell(column, row)))))))),
    pages > 1 && h('footer',
      h('span.muted', `${count((page - 1) * PAGE + 1)}–${count(Math.min(page * PAGE, found.length))} of ${count(found.length)}`),
      h('div.actions', turn('Previous', page - 1), turn('Next', page + 1))),
  ];
}
