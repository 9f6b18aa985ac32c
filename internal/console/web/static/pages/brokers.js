// The brokers, and one broker.
import { bytes, count, sum } from '../lib/format.js';
import { numbers, words } from '../widgets/columns.js';
import { card, figures, heading, link, tag } from '../widgets/parts.js';
import { settingsCard } from '../widgets/settings.js';
import { table } from '../widgets/table.js';

/** @type {import('./index.js').Opener} */
export const brokers = ({ get }) => ({
  title: 'Brokers',
  load: () => get(['brokers']),
  view: ({ brokers: all, cluster_id: cluster }) => [
    heading('Brokers', { below: cluster && `Cluster ${cluster}` }),
    figures([
      ['Brokers up', count(all.length)],
      ['Partitions led', count(sum(all, (b) => b.leaders))],
      ['Replicas', count(sum(all, (b) => b.replicas))],
      ['Stored', bytes(all.some((b) => 'size_bytes' in b) ? sum(all, (b) => b.size_bytes) : null)],
    ]),
    card('All brokers', table('brokers', all, [
      { title: 'Broker', value: (b) => b.id, cell: (b) => [link(['brokers', b.id], `Broker ${b.id}`), b.controller && tag('controller')] },
      words('Address', 'address'),
      { title: 'Rack', minor: true, value: (b) => b.rack || '–' },
      numbers('Leaders', 'leaders', count, true),
      numbers('Replicas', 'replicas', count, true),
      numbers('Size', 'size_bytes', bytes),
    ])),
  ],
});

/** @type {import('./index.js').Opener} */
export const broker = ({ get }, id) => ({
  title: `Broker ${id}`,
  load: () => get(['brokers', id]),
  view: ({ broker: b, settings }) => [
    heading(`Broker ${id}`, { parent: link(['brokers'], 'Brokers'), below: b.address + (b.rack && `, rack ${b.rack}`) }),
    figures([['Partitions led', count(b.leaders)], ['Replicas', count(b.replicas)], ['Stored', bytes(b.size_bytes)]]),
    settingsCard(settings),
  ],
});
