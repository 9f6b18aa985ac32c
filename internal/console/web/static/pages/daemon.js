// One agent or runner, or a topology with all its runners.
import { h } from '../lib/dom.js';
import { bytes, count, duration, moment, rate, since } from '../lib/format.js';
import { daemonColumns, daemonKey, daemonState, lagColumn, latencyColumns, links, words } from '../widgets/columns.js';
import { graph } from '../widgets/graph.js';
import { flowCard, latencyCard, spanPicker } from '../widgets/history.js';
import { alarm, card, empty, figures, heading, link, tag } from '../widgets/parts.js';
import { table } from '../widgets/table.js';
import { plain } from '../widgets/text.js';
import { problems } from './fleet.js';

/** @typedef {import('../lib/dom.js').Child} Child */

/** @type {import('./index.js').Opener} */
export const daemon = ({ get }, id) => ({
  title: id,
  load: () => get(['daemons', id]),
  view(detail) {
    const d = detail.daemon;
    const agent = d.role === 'agent';
    return [
      heading(d.host, {
        parent: link(['fleet'], 'Fleet'), beside: daemonState(d.state),
        below: [agent ? 'Agent' : ['Runner of ', link(['fleet', 'topologies', d.name])], plain(`, version ${d.build}, started ${moment(d.started).slice(0, -4)}`)],
      }),
      problems([d]),
      figures([...flow(d), ...(agent ? [['Behind', bytes(d.behind_bytes)]] : []), ['Last report', `${since(d.last_seen)} ago`]]),
      workings(detail, agent),
    ];
  },
});

/** @type {import('./index.js').Opener} */
export const topology = ({ get }, name) => ({
  title: name,
  async load() {
    const [detail, history] = await Promise.all([get(['topologies', name]), get(['topologies', name, 'history'])]);
    return { ...detail, history, warnings: history.warnings };
  },
  view(detail) {
    const { topology: t, runners, history } = detail;
    return [
      heading(name, {
        parent: link(['fleet'], 'Fleet'), beside: daemonState(t.state), actions: spanPicker(),
        below: ['Topology, reading as the group ', link(['groups', t.group])],
      }),
      problems(runners),
      figures([...flow(t), ['Lag', count(t.lag)], ['99th percentile', duration(t.latency?.p99_ms)]]),
      h('div.pair', flowCard(history.groups[0]?.points ?? history.produced), latencyCard(history.latency)),
      workings(detail, false),
      card('Runners', table('runners', runners, daemonColumns(), { key: daemonKey })),
    ];
  },
});

/** @type {(of: any) => [string, Child][]} */
const flow = (of) => [
  ['In', rate(of.in_per_second)], ['Out', rate(of.out_per_second)], ['Failing', rate(of.failed_per_second)], ['Dead letters', count(of.dead_letters)],
];

/** @type {(detail: any, agent: boolean) => Child} */
const workings = ({ nodes, edges, inputs, dead_letters: letters }, agent) => [
  card('Wiring', graph(nodes, edges), 'Events a second'),
  card('Components', componentTable(nodes), 'Events since the start'),
  inputs.length > 0 && card('Inputs', table('inputs', inputs, [links('Topic', 'topic', 'topics'), words('Read by', 'spout'), lagColumn, ...latencyColumns],
    { key: (input) => `${input.topic} ${input.spout}` })),
  lettersCard(letters, agent),
];

/** @type {(nodes: any[]) => Child} */
function componentTable(nodes) {
  const rows = nodes.map((node, order) => ({ ...node, order })).filter((node) => node.counts);
  const counted = (title, field, minor, tone) =>
    ({ title, minor, value: (node) => node.counts[field], number: (n) => (tone || !n ? alarm(n, count(n), tone) : count(n)) });
  return table('components', rows, [
    { title: 'Component', value: (node) => node.order, cell: (node) => [plain(node.name), tag(node.kind), node.troubles.map((text) => h('div.ink.bad', plain(text)))] },
    counted('In', 'in', true), counted('Out', 'out', false), counted('Dropped', 'dropped', true),
    counted('Failed', 'failed', false, 'warn'), counted('Dead letters', 'dead_lettered', true, 'warn'), counted('Losses', 'losses', false, 'bad'),
    ...latencyColumns,
  ], { key: (node) => `${node.kind} ${node.name}` });
}

/** @type {(letters: any, agent: boolean) => Child} */
function lettersCard({ place, total, recent }, agent) {
  const where = agent ? ['The events are on its host, in ', h('code', plain(place))] : link(['topics', place, 'messages'], `Read the events in ${place}`);
  return card('Dead letters', table('letters', recent, [
    { title: 'Time', value: (letter) => letter.time, cell: (letter) => h('span.time', moment(letter.time).slice(0, -4)) },
    words('Component', 'component', true),
    words('Reason', 'reason'),
    { title: 'Origin', minor: true, value: (letter) => letter.log, cell: (letter) => [plain(letter.log), h('span.muted', ` at ${count(letter.start)}`)] },
  ], { sort: '-Time', key: (letter) => JSON.stringify(letter), none: empty(total ? 'No recent dead letters' : 'No dead letters') }),
  total > 0 && h('span', `The latest ${count(recent.length)} of ${count(total)}. `, where));
}
