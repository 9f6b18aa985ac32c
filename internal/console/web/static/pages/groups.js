// The consumer groups, and one group.
import { h } from '../lib/dom.js';
import { count, plural, rate } from '../lib/format.js';
import { groupState, groupStateColumn, lag, lagColumn, links, numbers, words } from '../widgets/columns.js';
import { card, commas, empty, figures, heading, link, meter, tag } from '../widgets/parts.js';
import { filterBox, table } from '../widgets/table.js';
import { plain } from '../widgets/text.js';

/** @typedef {import('../lib/dom.js').Child} Child */

const TOPICS_SHOWN = 3;

/** @type {(names: string[]) => Child} */
const someTopics = (names) => [
  commas(names.slice(0, TOPICS_SHOWN).map((name) => link(['topics', name]))),
  names.length > TOPICS_SHOWN && tag(`${count(names.length - TOPICS_SHOWN)} more`),
];

/** @type {import('./index.js').Opener} */
export const groups = ({ get }) => ({
  title: 'Groups',
  load: () => get(['groups']),
  view: ({ groups: all }) => [
    heading('Consumer groups'),
    card(plural(all.length, 'group'), table('groups', all, [
      links('Group', 'name', 'groups'), groupStateColumn,
      { title: 'Topics', minor: true, value: (g) => g.topics.join(), cell: (g) => someTopics(g.topics) },
      numbers('Members', 'members', count, true), numbers('Consumed', 'consumed_per_second', rate), lagColumn,
    ], { none: empty('No groups yet', 'A group shows here when a topology or another consumer joins it.') }), filterBox('groups', 'Filter groups')),
  ],
});

/** @type {import('./index.js').Opener} */
export const group = ({ get }, name) => ({
  title: name,
  load: () => get(['groups', name]),
  view: ({ group: g, members, topics, partitions }) => [
    heading(name, { parent: link(['groups'], 'Consumer groups'), beside: groupState(g.state) }),
    figures([['Lag', lag(g)], ['Consumed', rate(g.consumed_per_second)], ['Members', count(g.members)], ['Partitions', count(partitions.length)]]),
    card('Topics', table('topics', topics, [
      { title: 'Topic', value: (t) => t.topic, cell: (t) => link(['topics', t.topic], t.topic, { group: name }) },
      numbers('Produced', 'produced_per_second', rate, true), numbers('Consumed', 'consumed_per_second', rate), lagColumn,
    ], { none: empty('The group has no offsets') })),
    card('Members', table('members', members, [
      words('Member', 'id'), words('Client', 'client', true), words('Host', 'host', true),
      { title: 'Partitions', value: (m) => m.assignments[0]?.topic ?? '', cell: (m) => m.assignments.map(assignment) },
    ], { none: empty('No members', 'Nothing reads for this group now. Kafka keeps its offsets for a time.') })),
    partitions.length > 0 && card('Offsets', offsetTable(partitions, members), 'Transaction markers are not lag'),
  ],
});

/** @type {(of: {topic: string, partitions: number[]}) => Child} */
const assignment = ({ topic, partitions }) => h('div', topic, h('span.muted', ` ${partitions.join(', ')}`));

/** @type {(partitions: any[], members: any[]) => Child} */
function offsetTable(partitions, members) {
  const most = Math.max(...partitions.map((p) => p.lag));
  const owners = new Map(members.map((m) => [m.id, plain(`${m.client} on ${m.host}`)]));
  const next = (p) => link(['topics', p.topic, 'messages'], count(p.committed), { partition: p.partition, from: 'offset', offset: p.next });
  return table('offsets', partitions, [
    words('Topic', 'topic'),
    { title: 'Partition', value: (p) => p.partition, number: String },
    { title: 'Owner', minor: true, value: (p) => p.owner, cell: (p) => h('span', { title: plain(p.owner) }, owners.get(p.owner) ?? '–') },
    { ...numbers('Committed', 'committed', count, true), cell: (p) => (p.committed < 0 ? '–' : h('span', { title: p.pending && 'An open transaction may replace this.' }, next(p))) },
    numbers('End', 'end', count, true),
    { ...lagColumn, cell: (p) => [lag(p), meter(p.lag / most)] },
  ], { key: (p) => `${p.topic} ${p.partition}` });
}
