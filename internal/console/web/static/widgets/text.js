// Other people's text, with nothing hidden in it.
import { h } from '../lib/dom.js';

// Controls other than tab and newline, and the characters that reorder text or take no room.
const HIDDEN = /((?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}])/u;
const MOST_MARKS = 500;

/** @type {(character: string) => string} */
const code = (character) =>
  character === '\r' ? '\\r' : `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, '0')}`;

/**
 * Spells out hidden characters, where only a string will do.
 * @param {string} text
 * @returns {string}
 */
export const plain = (text) => text.replace(new RegExp(HIDDEN, 'gu'), (character) => `‹${code(character)}›`);

/**
 * Shows text with its hidden characters as small labels, and highlights a search's matches.
 * @param {string} text
 * @param {string} [sought]
 * @returns {import('../lib/dom.js').Child}
 */
export function visible(text, sought = '') {
  const parts = text.split(HIDDEN);
  if (parts.length > 2 * MOST_MARKS) return plain(text);
  return parts.map((part, i) => (i % 2 ? h('span.control', code(part)) : highlight(part, sought)));
}

/** @type {(text: string, sought: string) => import('../lib/dom.js').Child} */
function highlight(text, sought) {
  if (!sought) return text;
  const parts = text.split(new RegExp(`(${sought.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')})`, 'i'));
  return parts.length > 2 * MOST_MARKS ? text : parts.map((part, i) => (i % 2 ? h('mark', part) : part));
}

/** @type {(text: string, most: number) => string} */
export const clip = (text, most) =>
  text.length > most ? `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, '')}…` : text;
