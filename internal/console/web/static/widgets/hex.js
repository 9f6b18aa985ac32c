// Bytes in hexadecimal.
import { h } from '../lib/dom.js';

const ROW = 16;

/** @type {(data: Uint8Array) => string} */
export const hex = (data) => Array.from(data, (byte) => byte.toString(16).padStart(2, '0')).join(' ');

/**
 * Draws rows of an offset, bytes and their ASCII.
 * @param {Uint8Array} data
 * @returns {import('../lib/dom.js').View}
 */
export function hexDump(data) {
  const rows = [];
  for (let at = 0; at < data.length; at += ROW) {
    const row = data.subarray(at, at + ROW);
    const digits = `${hex(row.subarray(0, ROW / 2))}  ${hex(row.subarray(ROW / 2))}`.padEnd(3 * ROW);
    const ascii = String.fromCharCode(...row).replace(/[^ -~]/g, '·');
    rows.push(`${at.toString(16).padStart(8, '0')}  ${digits}  ${ascii}`);
  }
  return h('pre.code.hex', { tabindex: 0 }, rows.join('\n'));
}
