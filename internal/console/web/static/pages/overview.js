// The first page: is it flowing, how late is it, and did we lose anything?
import { h } from '../lib/dom.js';
import { bytes, compact, count, duration, plural, rate, sum } from '../lib/format.js';
import { groupStateColumn, lagColumn, links, numbers, topicColumn, topologyColumns } from '../widgets/columns.js';
import { flowCard, lagCard, spanPicker } from '../widgets/history.js';
import { badge, card, empty, figures, heading, link } from '../widgets/parts.js';
import { table } from '../widgets/table.js';
import { problems } from './fleet.js';

/** @typedef {import('../lib/dom.js').Child} Child */
/** @typedef {{verdict: [import('../widgets/parts.js').Tone, string], value: string, unit: string, detail: Child}} Answer */

/** @type {import('./index.js').Opener} */
export const overview = ({ get }) => ({
  title: 'Overview',
  async load(asked) {
    const [cluster, fleet] = await Promise.all([asked, get(['fleet'])]);
    return { cluster, fleet, warnings: cluster.warnings };
  },
  view: ({ cluster, fleet }) => [
    heading('Overview', { below: cluster.cluster_id && `Cluster ${cluster.cluster_id}`, actions: cluster.sampled && spanPicker() }),
    cluster.sampled && [
      h('div.answers',
        answer('Is it flowing?', flowing(cluster)),
        answer('How late is it?', lateness(cluster, fleet)),
        answer('Did we lose anything?', losses(cluster, fleet))),
      problems(fleet.daemons),
      h('div.pair', flowCard(cluster.history), lagCard(cluster.history)),
      figures([
        ['Brokers', count(cluster.brokers)],
        ['Topics', count(cluster.topics)],
        ['Partitions', count(cluster.partitions), cluster.under_replicated > 0 && h('span.ink.warn', `${count(cluster.under_replicated)} under-replicated`)],
        ['Stored', bytes(cluster.size_bytes)],
        ['Groups', count(cluster.groups)],
        ['Daemons running', count(cluster.daemons.running + cluster.daemons.trouble)],
      ]),
      fleet.topologies.length > 0 && card('Topologies', table('topologies', fleet.topologies, topologyColumns), link(['fleet'], 'The whole fleet')),
      h('div.pair',
        card('Busiest topics',
          table('topics', cluster.busiest_topics, [topicColumn, numbers('Produced', 'produced_per_second', rate), numbers('Size', 'size_bytes', bytes, true)],
            { sort: '-Produced', none: empty('Nothing is being produced') }),
          link(['topics'], 'All topics')),
        card('Groups with the most lag',
          table('groups', cluster.lagging_groups, [links('Group', 'name', 'groups'), groupStateColumn, lagColumn],
            { sort: '-Lag', none: empty('No group lags') }),
          link(['groups'], 'All groups'))),
    ],
  ],
});

/** @type {(question: string, answer: Answer) => Child} */
const answer = (question, { verdict, value, unit, detail }) =>
  h('section.answer', h('header', h('h2', question), badge(...verdict)), h('div.big', value, h('small', unit)), h('p.muted', detail));

/** @type {(cluster: any) => Answer} */
function flowing(cluster) {
  const { offline, daemons, produced_per_second: produced, consumed_per_second: consumed } = cluster;
  const [, ...verdict] = [
    [!cluster.connected, 'idle', 'Unknown'],
    [offline, 'bad', `${plural(offline, 'partition')} offline`],
    [daemons.trouble, 'bad', `${count(daemons.trouble)} in trouble`],
    [daemons.silent, 'warn', `${count(daemons.silent)} silent`],
    [produced + consumed, 'good', 'Flowing'],
    [true, 'idle', 'Idle'],
  ].find(([holds]) => holds);
  return { verdict, value: rate(produced), unit: 'produced', detail: `${rate(consumed)} consumed by ${plural(cluster.groups, 'group')}` };
}

/** @type {(cluster: any, fleet: any) => Answer} */
function lateness(cluster, fleet) {
  const [, ...verdict] = [
    [!cluster.connected, 'idle', 'Unknown'],
    [!cluster.groups, 'idle', 'No readers'],
    [cluster.history.at(-1)?.mark === 'under', 'warn', 'Falling behind'],
    [cluster.history.at(-1)?.mark === 'over', 'warn', 'Catching up'],
    [cluster.lagging_groups.some((group) => group.lag && !group.members), 'warn', 'Unread backlog'],
    [true, 'good', 'Keeping up'],
  ].find(([holds]) => holds);
  const [slowest] = fleet.topologies.filter((t) => t.latency?.count).toSorted((a, b) => b.latency.p99_ms - a.latency.p99_ms);
  if (!slowest) return { verdict, value: compact(cluster.lag), unit: 'messages of lag', detail: 'Topologies that report add their latency.' };
  return {
    verdict, value: duration(slowest.latency.p99_ms), unit: '99th percentile',
    detail: ['In ', link(['fleet', 'topologies', slowest.name]), `. All groups lag by ${plural(cluster.lag, 'message')}.`],
  };
}

/** @type {(cluster: any, fleet: any) => Answer} */
function losses(cluster, { daemons }) {
  if (!daemons.length) {
    return { verdict: ['idle', 'Unknown'], value: '–', unit: '', detail: ['No daemon reports. ', link(['fleet'], 'Turn reports on')] };
  }
  const lost = sum(daemons, (daemon) => daemon.losses);
  const [, ...verdict] = [
    [lost, 'bad', 'Data was lost'],
    [!cluster.connected, 'idle', 'Unknown'],
    [cluster.dead_letters, 'warn', 'Some set aside'],
    [true, 'good', 'None reported'],
  ].find(([holds]) => holds);
  return {
    verdict, value: count(lost), unit: lost === 1 ? 'loss' : 'losses',
    detail: [link(['fleet'], plural(cluster.dead_letters, 'dead letter')), '. For proof, run ', h('code', 'millrace audit'), '.'],
  };
}
