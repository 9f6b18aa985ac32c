// A daemon's wiring, drawn with its rates and faults.
import { h } from '../lib/dom.js';
import { bytes, compact, rate } from '../lib/format.js';
import { layOut } from '../lib/layout.js';
import { href } from '../lib/route.js';
import { clip, plain } from './text.js';

/** @typedef {import('../lib/dom.js').Child} Child */
/** @typedef {import('../lib/layout.js').Box} Box */

const WIDTH = 208;
const PAD = 12;
const TOPICS = new Set(['topic', 'shuffle', 'state']);

/** @type {(nodes: any[], edges: any[]) => Child} */
export function graph(nodes, allEdges) {
  const edges = allEdges.filter(({ from, to }) => nodes[from] && nodes[to]);
  // Sizes depend on the wiring alone, so that nothing jumps when the numbers change.
  const { boxes, routes, width, height } = layOut(nodes.map((node) => ({ width: WIDTH, height: node.counts ? 68 : 48 })), edges);
  return h('div.scroll.canvas', { tabindex: 0, role: 'group', 'aria-label': 'Wiring' },
    h('svg.graph', { viewBox: `0 0 ${width} ${height}`, '--width': `${width}px` },
      edges.map((edge, i) => wire(edge, routes[i], nodes, edges.slice(0, i).filter((other) => other.to === edge.to && other.label).length)),
      nodes.map((node, i) => box(node, boxes[i]))));
}

/** @type {(edge: any, route: Box[], nodes: any[], labelsBefore: number) => Child} */
function wire(edge, route, nodes, labelsBefore) {
  const [from, to] = [nodes[edge.from], nodes[edge.to]];
  const tie = to.kind === 'state';
  const moving = !tie && (from.rates?.out ?? to.rates?.in) > 0 && to.rates?.in !== 0;
  const [start, end] = [route[0], route.at(-1)];
  let d = `M${start.x},${start.y + start.height}`;
  route.slice(1).forEach((next, i) => {
    const bottom = route[i].y + route[i].height;
    const top = next === end ? next.y - 6 : next.y;
    // An edge that leads back up swings out to the side.
    d += top > bottom
      ? `C${route[i].x},${(bottom + top) / 2} ${next.x},${(bottom + top) / 2} ${next.x},${top}`
      : `C${start.x + WIDTH},${bottom + 80} ${end.x + WIDTH},${top - 80} ${next.x},${top}`;
    if (next !== end) d += `v${next.height}`;
  });
  return h('g.wire', { class: tie ? 'tie' : moving && 'moving' },
    h('path', { d }),
    !tie && h('path.head', { d: `M${end.x},${end.y}l-4,-7h8z` }),
    edge.label && h('text', { x: end.x, y: end.y - 18 - 13 * labelsBefore, 'text-anchor': 'middle' },
      h('title', plain(edge.label)), clip(plain(edge.label), 34)));
}

/** The worst that is to be said of a node. @type {(node: any) => [tone: string, text: string]|[]} */
function fault({ troubles, counts }) {
  if (troubles.length) return ['bad', 'in trouble'];
  if (counts?.losses) return ['bad', `${compact(counts.losses)} ${counts.losses === 1 ? 'loss' : 'losses'}`];
  const failed = Math.max(counts?.failed ?? 0, counts?.dead_lettered ?? 0);
  return failed ? ['warn', `${compact(failed)} failed`] : [];
}

/** @type {(node: any, place: Box) => Child} */
function box(node, { x, y, height }) {
  const { kind, name, notes, rates } = node;
  const [tone, faultText] = fault(node);
  const about = plain((notes[0]?.includes(kind) ? notes : [kind, ...notes]).join(' · '));
  const flow = node.counts && rate((kind === 'source' || kind === 'spout' ? rates?.out : rates?.in) ?? 0);
  const aside = (node.behind_bytes && `${bytes(node.behind_bytes)} behind`) || (node.used_bytes && `${bytes(node.used_bytes)} held`);
  const content = [
    h('title', [name, about, ...node.troubles].map(plain).join('\n')),
    h('rect.box', { class: tone, width: WIDTH, height, rx: 8 }),
    h('text.name', { x: PAD, y: 21 }, clip(plain(name), 25)),
    h('text', { x: PAD, y: 37 }, clip(about, 32)),
    flow && h('text.rate', { x: PAD, y: 57 }, flow),
    h('text', { class: tone && `fault ${tone}`, x: WIDTH - PAD, y: height - 11, 'text-anchor': 'end' }, faultText || aside || ''),
    node.capacity_bytes > 0 && h('rect.fill', { x: 8, y: height - 3, height: 2, width: (WIDTH - 16) * Math.min((node.used_bytes ?? 0) / node.capacity_bytes, 1) }),
  ];
  const topic = TOPICS.has(kind);
  return h('g.node', { class: (topic || kind === 'channel') && 'store', transform: `translate(${x - WIDTH / 2},${y})` },
    topic && !name.includes('%{') ? h('a', { href: href(['topics', name]) }, content) : content);
}
