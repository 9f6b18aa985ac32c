// The columns and labels that several pages share.
import { h } from '../lib/dom.js';
import { count, duration, rate, since } from '../lib/format.js';
import { alarm, badge, link, tag } from './parts.js';
import { plain } from './text.js';

/** @typedef {import('../lib/dom.js').Child} Child */
/** @typedef {import('./table.js').Column<any>} Column */

const DAEMON_STATES = { running: ['good', 'Running'], trouble: ['bad', 'In trouble'], silent: ['warn', 'Silent'], stopped: ['idle', 'Stopped'] };

/** @type {(state: string) => Child} */
export const daemonState = (state) => badge(...(DAEMON_STATES[state] ?? ['idle', state]));

/** @type {(state: string) => Child} */
export const groupState = (state) =>
  badge({ Stable: 'good', Empty: 'idle', Dead: 'idle', Unknown: 'idle' }[state] ?? 'warn', state.replace(/\B[A-Z]/g, (c) => ` ${c.toLowerCase()}`));

/** @type {(of: {offline: number, under_replicated: number}) => Child} */
export function replicaState({ offline, under_replicated: under }) {
  if (offline) return badge('bad', `${count(offline)} offline`);
  return under ? badge('warn', `${count(under)} under-replicated`) : badge('good', 'In sync');
}

/** @type {(of: {lag: number, lag_at_most?: boolean}) => Child} */
export const lag = (of) =>
  of.lag_at_most && of.lag > 0
    ? h('span', { title: 'At most: this may include markers or aborted records, or the group has no offset.' }, `≤ ${count(of.lag)}`)
    : h('span', { class: of.lag === 0 && 'muted' }, count(of.lag));

/**
 * A column of numbers, with the zeros dimmed.
 * @type {(title: string, field: string, format?: (n: number) => string, minor?: boolean) => Column}
 */
export const numbers = (title, field, format = count, minor = false) =>
  ({ title, minor, value: (row) => row[field], number: (n) => (n ? format(n) : h('span.muted', format(n))) });

/** @type {(title: string, field: string, minor?: boolean) => Column} */
export const words = (title, field, minor = false) => ({ title, minor, value: (row) => plain(row[field]) });

/** @type {(title: string, field: string, ...section: string[]) => Column} */
export const links = (title, field, ...section) => ({ title, value: (row) => row[field], cell: (row) => link([...section, row[field]]) });

/** @type {Column} */
export const lagColumn = { title: 'Lag', value: (row) => row.lag, number: count, cell: lag };

/** @type {Column} */
export const groupStateColumn = { title: 'State', minor: true, value: (row) => row.state, cell: (row) => groupState(row.state) };

/** @type {Column} */
export const topicColumn = { title: 'Topic', value: (t) => t.name, cell: (t) => [link(['topics', t.name]), t.internal && tag('internal')] };

/** @type {Column[]} */
export const latencyColumns = [['Median', 'p50_ms'], ['99th percentile', 'p99_ms']].map(([title, field]) =>
  ({ title, minor: true, value: (row) => row.latency?.[field], number: duration }));

const stateColumn = { title: 'State', value: (row) => row.state, cell: (row) => daemonState(row.state) };
const rateColumns = [numbers('In', 'in_per_second', rate), numbers('Out', 'out_per_second', rate, true)];
const lettersColumn = { title: 'Dead letters', minor: true, value: (row) => row.dead_letters, number: (n) => alarm(n, count(n), 'warn') };

/** @type {Column[]} */
export const topologyColumns = [
  links('Topology', 'name', 'fleet', 'topologies'), stateColumn, numbers('Runners', 'runners', count, true),
  ...rateColumns, { ...lagColumn, minor: true }, ...latencyColumns, lettersColumn,
];

/** @type {(...own: Column[]) => Column[]} */
export const daemonColumns = (...own) => [
  { title: 'Host', value: (d) => d.host, cell: (d) => link(['fleet', 'daemons', d.id], d.host) },
  stateColumn, words('ID', 'id', true), words('Version', 'build', true), ...rateColumns, ...own, lettersColumn,
  { title: 'Last report', minor: true, value: (d) => Date.parse(d.last_seen), number: (time) => `${since(time)} ago` },
];

/** @type {(daemon: any) => string} */
export const daemonKey = (daemon) => `${daemon.host} ${daemon.id}`;
