// Reads a topic's messages page by page, or follows its end.
import { sleep } from './api.js';
import { redraw } from './dom.js';

const MOST_FOLLOWED = 200;
const FOLLOW_PAUSE = 500;
const RETRY_PAUSE = 2000;

/** @type {(message: any) => string} */
export const idOf = (message) => `${message.partition}:${message.offset}`;

export class Reader {
  /** Oldest first. @type {any[]} */
  messages = [];
  /** The cursors on either side of the messages. */
  older = '';
  newer = '';
  atEnd = false;
  /** The last page that was read. @type {any} */
  page = null;
  scanned = 0;
  /** Whether following has left messages out, to keep up. */
  skipped = false;
  busy = false;
  error = '';

  #ask;

  /** @param {(query: import('./route.js').Query) => Promise<any>} ask Asks for a page. */
  constructor(ask) {
    this.#ask = ask;
  }

  /**
   * Adds a page, or notes why it could not.
   * @param {'first'|'older'|'newer'} side
   * @param {import('./route.js').Query} [query]
   */
  async read(side, query = {}) {
    if (this.busy) return;
    this.busy = true;
    redraw();
    try {
      const page = await this.#ask(side === 'first' ? query : { ...query, cursor: this[side] });
      const known = new Set(this.messages.map(idOf));
      const fresh = page.messages.filter((message) => !known.has(idOf(message)));
      this.messages = side === 'older' ? [...fresh, ...this.messages] : [...this.messages, ...fresh];
      if (side !== 'newer') this.older = page.older;
      if (side !== 'older') Object.assign(this, { newer: page.newer, atEnd: page.at_end });
      Object.assign(this, { page, scanned: this.scanned + page.scanned, error: '' });
    } catch (error) {
      this.error = error.message;
    }
    this.busy = false;
    redraw();
  }

  /**
   * Reads what arrives for as long as that is wanted.
   * @param {() => boolean} wanted
   * @param {boolean} searching A search misses nothing, even if it falls behind.
   */
  async follow(wanted, searching) {
    // oxlint-disable no-await-in-loop -- each page begins where the last one ended
    while (wanted()) {
      const jump = !searching && this.page?.remaining > MOST_FOLLOWED && !this.atEnd;
      if (!document.hidden) await this.read(this.page && !jump ? 'newer' : 'first', { limit: MOST_FOLLOWED, wait: 1 });
      const excess = this.messages.length - MOST_FOLLOWED;
      this.messages = this.messages.filter((message, i) => i >= excess || message.open);
      this.skipped ||= jump;
      if (excess > 0 || jump) this.older = '';
      redraw();
      await sleep(this.error ? RETRY_PAUSE : FOLLOW_PAUSE);
    }
  }
}
