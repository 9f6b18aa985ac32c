// The topics, and one topic.
import { h } from '../lib/dom.js';
import { bytes, count, plural, rate } from '../lib/format.js';
import { adjust, current, href } from '../lib/route.js';
import { groupStateColumn, lagColumn, links, numbers, replicaState, topicColumn } from '../widgets/columns.js';
import { flowCard, lagCard, latencyCard, spanPicker } from '../widgets/history.js';
import { badge, card, commas, empty, figures, heading, link, meter } from '../widgets/parts.js';
import { settingsCard } from '../widgets/settings.js';
import { filterBox, table } from '../widgets/table.js';
import { plain } from '../widgets/text.js';

/** @typedef {import('../lib/dom.js').Child} Child */

/** @type {import('./index.js').Opener} */
export const topics = ({ get }) => ({
  title: 'Topics',
  load: () => get(['topics']),
  view: ({ topics: all }) => [
    heading('Topics'),
    card(plural(all.length, 'topic'), table('topics', all, [
      topicColumn,
      { title: 'Replicas', minor: true, value: (t) => t.offline * 1e6 + t.under_replicated, cell: replicaState },
      numbers('Partitions', 'partitions', count, true),
      numbers('Replication', 'replication', count, true),
      numbers('Messages', 'messages'),
      numbers('Size', 'size_bytes', bytes, true),
      numbers('Produced', 'produced_per_second', rate),
      numbers('Groups', 'groups', count, true),
      { ...lagColumn, minor: true },
    ], { none: empty('No topics yet', 'They show here as soon as they are created.') }), filterBox('topics', 'Filter topics')),
  ],
});

/**
 * The top of each of a topic's pages.
 * @type {(summary: any, tab: string, actions?: Child) => Child}
 */
export const topicHeading = (summary, tab, actions) => [
  heading(summary.name, { parent: link(['topics'], 'Topics'), beside: replicaState(summary), actions }),
  h('nav.tabs', { 'aria-label': 'Topic' }, [['Summary'], ['Messages', 'messages'], ['Settings', 'settings']].map(([title, ...rest]) =>
    h('a', { href: href(['topics', summary.name, ...rest]), 'aria-current': title === tab && 'page' }, title))),
];

/** @type {import('./index.js').Opener} */
export const topic = ({ get }, name) => ({
  title: name,
  async load() {
    const [detail, history] = await Promise.all([get(['topics', name]), get(['topics', name, 'history'])]);
    return { ...detail, history };
  },
  view: ({ topic: t, partitions, groups, history }) => [
    topicHeading(t, 'Summary', spanPicker()),
    figures([
      ['Messages', count(t.messages)], ['Produced', rate(t.produced_per_second)], ['Greatest lag', count(t.lag)],
      ['Stored', bytes(t.size_bytes)], ['Partitions', count(t.partitions)], ['Replication', count(t.replication)],
    ]),
    charts(history),
    card('Readers', table('groups', groups, [
      links('Group', 'group', 'groups'), groupStateColumn, numbers('Members', 'members', count, true),
      numbers('Consumed', 'consumed_per_second', rate), lagColumn,
    ], { none: empty('No group reads this topic') })),
    card('Partitions', partitionTable(name, partitions)),
  ],
});

/** @type {import('./index.js').Opener} */
export const topicSettings = ({ get }, name) => ({
  title: `Settings of ${name}`,
  load: () => get(['topics', name]),
  view: (detail) => [topicHeading(detail.topic, 'Settings'), settingsCard(detail.settings)],
});

/** @type {(history: any) => Child} */
function charts({ produced, groups, latency, sink_latency: shipping }) {
  const chosen = groups.find(({ group }) => group === current().query.group) ?? groups[0];
  const picker = chosen && h('select', { 'aria-label': 'Group', value: chosen.group, onchange: (event) => adjust({ group: event.target.value }) },
    groups.map(({ group }) => h('option', { key: group, value: group }, plain(group))));
  return h('div.pair',
    flowCard(chosen?.points ?? produced, picker),
    latencyCard(latency),
    chosen && lagCard(chosen.points),
    shipping.length > 1 && latencyCard(shipping, 'Shipping latency', 'From an agent’s read until Kafka confirms'));
}

/** @type {(name: string, partitions: any[]) => Child} */
function partitionTable(name, partitions) {
  const held = (p) => (p.end === undefined ? null : p.end - p.start);
  const most = Math.max(...partitions.map(held));
  const replica = (p, id) => (p.in_sync.includes(id) ? id : h('span.ink.warn', `${id} (out of sync)`));
  return table('partitions', partitions, [
    { title: 'Partition', value: (p) => p.partition, number: (n) => link(['topics', name, 'messages'], String(n), { partition: n }) },
    { title: 'Leader', value: (p) => p.leader, cell: (p) => (p.leader < 0 ? badge('bad', 'Offline') : link(['brokers', p.leader], `Broker ${p.leader}`)) },
    { title: 'Replicas', minor: true, value: (p) => p.replicas.join(), cell: (p) => commas(p.replicas.map((id) => replica(p, id))) },
    numbers('Start', 'start', count, true),
    numbers('End', 'end', count, true),
    { title: 'Messages', value: held, number: (n) => [count(n), meter(n / most)] },
    numbers('Size', 'size_bytes', bytes, true),
  ]);
}
