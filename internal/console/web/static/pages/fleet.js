// All the agents and topologies that report.
import { h } from '../lib/dom.js';
import { bytes, count, rate, since, sum } from '../lib/format.js';
import { daemonColumns, daemonKey, numbers, topologyColumns } from '../widgets/columns.js';
import { card, empty, figures, heading, link, notice } from '../widgets/parts.js';
import { filterBox, table } from '../widgets/table.js';
import { plain } from '../widgets/text.js';

/** @typedef {import('../lib/dom.js').Child} Child */

const PROBLEMS_SHOWN = 5;

/** @type {import('./index.js').Opener} */
export const fleet = ({ get }) => ({
  title: 'Fleet',
  load: () => get(['fleet']),
  view({ topic, daemons, topologies }) {
    if (!daemons.length) return [heading('Fleet'), h('section.card', howToReport(topic))];
    const agents = daemons.filter((daemon) => daemon.role === 'agent');
    return [
      heading('Fleet', { below: ['The daemons that have reported to ', link(['topics', topic]), ' in the last hour'] }),
      problems(daemons),
      figures([
        ['Agents', count(agents.length)],
        ['Shipped', rate(sum(agents, (agent) => agent.out_per_second))],
        ['Topologies', count(topologies.length)],
        ['Processed', rate(sum(topologies, (topology) => topology.in_per_second))],
        ['Dead letters', count(sum(daemons, (daemon) => daemon.dead_letters))],
      ]),
      card('Topologies', table('topologies', topologies, topologyColumns, { none: empty('No topology reports') })),
      card('Agents',
        table('agents', agents, daemonColumns(numbers('Behind', 'behind_bytes', bytes, true)), { key: daemonKey, none: empty('No agent reports') }),
        filterBox('agents', 'Filter agents')),
    ];
  },
});

/** @type {(topic: string) => Child} */
const howToReport = (topic) =>
  empty('No daemon reports yet',
    'To see an agent or a topology here, add this line at the top of its YAML file, and restart it.',
    h('pre.code', topic === 'millrace-reports' ? 'report: {}' : `report: {topic: ${topic}}`),
    `Reports go through the Kafka topic ${topic}, so the console needs no route to your hosts.`);

/**
 * Lists what is wrong with some daemons, if anything is.
 * @type {(daemons: any[]) => Child}
 */
export function problems(daemons) {
  const all = daemons.flatMap((daemon) => {
    const texts = { trouble: daemon.problems, silent: [`no report for ${since(daemon.last_seen)}`] }[daemon.state] ?? [];
    const lost = daemon.losses > 0 ? [`lost data ${daemon.losses === 1 ? 'once' : `${count(daemon.losses)} times`}; its log says what`] : [];
    const name = daemon.role === 'agent' ? daemon.host : `${daemon.name} on ${daemon.host}`;
    return [...texts, ...lost].map((text) => [link(['fleet', 'daemons', daemon.id], name), `: ${plain(text)}`]);
  });
  return all.length > 0 && notice(daemons.some((daemon) => daemon.state === 'trouble' || daemon.losses) ? 'bad' : 'warn', 'Needs attention',
    ...all.slice(0, PROBLEMS_SHOWN), all.length > PROBLEMS_SHOWN && `And ${count(all.length - PROBLEMS_SHOWN)} more.`);
}
