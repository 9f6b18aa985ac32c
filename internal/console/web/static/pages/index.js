// Which page is at which address.
import { broker, brokers } from './brokers.js';
import { daemon, topology } from './daemon.js';
import { fleet } from './fleet.js';
import { group, groups } from './groups.js';
import { messages } from './messages.js';
import { overview } from './overview.js';
import { topic, topicSettings, topics } from './topics.js';

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {(overview: Promise<any>) => Promise<any>} load Called for each refresh.
 * @property {(data: any) => import('../lib/dom.js').Child} view
 */

/** @typedef {{get: import('../lib/api.js').Get, query: Record<string, string>, signal: AbortSignal}} Visit */
/** @typedef {(visit: Visit, name: string) => Page} Opener */

/** @type {[string, Opener][]} */
const PAGES = [
  ['', overview],
  ['brokers', brokers],
  ['brokers/*', broker],
  ['topics', topics],
  ['topics/*', topic],
  ['topics/*/messages', messages],
  ['topics/*/settings', topicSettings],
  ['groups', groups],
  ['groups/*', group],
  ['fleet', fleet],
  ['fleet/daemons/*', daemon],
  ['fleet/topologies/*', topology],
];

/** @type {(path: string[], visit: Visit) => Page} */
export function pageAt(path, visit) {
  for (const [pattern, open] of PAGES) {
    const parts = pattern.split('/').filter(Boolean);
    if (parts.length === path.length && parts.every((part, i) => part === '*' || part === path[i])) {
      return open(visit, path[parts.indexOf('*')]);
    }
  }
  const missing = Object.assign(new Error('The console has no page at this address.'), { status: 404 });
  return { title: 'Not found', load: () => Promise.reject(missing), view: () => null };
}
