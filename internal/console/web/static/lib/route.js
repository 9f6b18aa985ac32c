// All that a view shows is in the address after its #, so that it can be shared.
import { redraw } from './dom.js';

/** @typedef {Record<string, string|number|boolean|null|undefined>} Query */

/**
 * Encodes a query with its question mark, and leaves out what is empty.
 * @param {Query} query
 * @returns {string}
 */
export function encodeQuery(query) {
  const set = Object.entries(query).filter(([, value]) => value || value === 0);
  return set.length ? `?${new URLSearchParams(set)}` : '';
}

/** @type {(path: string[], query?: Query) => string} */
export const href = (path, query = {}) => `#/${path.map(encodeURIComponent).join('/')}${encodeQuery(query)}`;

/** @returns {{path: string[], query: Record<string, string>}} */
export function current() {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash);
  return { path: path.split('/').filter(Boolean).map(decode), query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @type {(part: string) => string} */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // typed with a bare percent sign
  }
}

/**
 * Changes the query of the open page, with no new step in the history.
 * @param {Query} changes
 */
export function adjust(changes) {
  const { path, query } = current();
  history.replaceState(null, '', href(path, { ...query, ...changes }));
  redraw();
}
