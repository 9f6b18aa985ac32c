// A daemon's wiring, drawn with its rates and faults.
import { h } from '../lib/dom.js';
import { bytes, compact, rate } from '../lib/format.js';
import { layOut, rank } from '../lib/layout.js';
import { href } from '../lib/route.js';
import { clip, plain } from './text.js';

/** @typedef {import('../lib/dom.js').Child} Child */
/** @typedef {import('../lib/layout.js').Box} Box */

const [LEAST_WIDTH, MOST_WIDTH, HEIGHT] = [148, 208, 68];
const GAP = 36;
const PAD = 12;
// About how wide a letter is.
const [LETTER, NAME_LETTER] = [5.8, 7.2];
const TOPICS = new Set(['topic', 'shuffle', 'state']);

/**
 * Draws from left to right if the window has the room, and else downwards. Sizes depend on the wiring alone, so that
 * nothing jumps when the numbers change.
 * @type {(nodes: any[], allEdges: any[]) => Child}
 */
export function graph(nodes, allEdges) {
  const edges = allEdges.filter(({ from, to }) => nodes[from] && nodes[to]);
  const layers = Math.max(0, ...rank(nodes.length, edges)) + 1;
  const share = (Math.min(innerWidth, 1360) - 90 + GAP) / layers - GAP;
  const across = share >= LEAST_WIDTH;
  const width = across ? Math.min(Math.floor(share), MOST_WIDTH) : MOST_WIDTH;
  // To go across, the layout is mirrored in its diagonal.
  const turn = (x, y) => (across ? [y, x] : [x, y]);
  const [breadth, length] = turn(width, HEIGHT);
  const gap = across ? GAP + Math.min(share - width, GAP) : GAP + 12;
  const layout = layOut(nodes.map(() => ({ width: breadth, height: length })), edges, gap);
  const size = turn(layout.width, layout.height);
  const corner = ({ x, y }) => `translate(${turn(x - breadth / 2, y)})`;
  const labelsOf = (i) => plain(edges.filter((edge) => edge.to === i && edge.label).map((edge) => edge.label).join(' | '));
  return h('div.scroll.canvas', { tabindex: 0, role: 'group', 'aria-label': 'Wiring' },
    h('svg.graph', { viewBox: `0 0 ${size.join(' ')}`, '--width': `${size[0]}px` },
      edges.map((edge, i) => wire(nodes[edge.from], nodes[edge.to], layout.routes[i], turn)),
      nodes.map((node, i) => h('g.node', { transform: corner(layout.boxes[i]) },
        labelsOf(i) && h('text.label', { x: width / 2, y: across ? -7 : -16, 'text-anchor': 'middle' }, h('title', labelsOf(i)), fit(labelsOf(i), width + 24)),
        box(node, width)))));
}

/** @type {(text: string, width: number, letter?: number) => string} */
const fit = (text, width, letter = LETTER) => clip(text, Math.floor((width - 2 * PAD) / letter));

/** Breaks a name in two if it is too long, after a separator if it can. @type {(name: string, most: number) => string[]} */
function wrap(name, most) {
  if (name.length <= most) return [name];
  const at = /^.+[-._]/.exec(name.slice(0, most))?.[0].length ?? most;
  return [name.slice(0, at), name.slice(at)];
}

/** @type {(from: any, to: any, route: Box[], turn: (x: number, y: number) => number[]) => Child} */
function wire(from, to, route, turn) {
  const tie = to.kind === 'state';
  const moving = !tie && (from.rates?.out ?? to.rates?.in) > 0 && to.rates?.in !== 0;
  const [start, end] = [route[0], route.at(-1)];
  let d = `M${turn(start.x, start.y + start.height)}`;
  route.slice(1).forEach((next, i) => {
    const { x, y, height, width } = route[i];
    const top = next === end && !tie ? next.y - 6 : next.y;
    const middle = (y + height + top) / 2;
    // An edge that leads back swings out to the side.
    d += top > y + height
      ? `C${turn(x, middle)} ${turn(next.x, middle)} ${turn(next.x, top)}`
      : `C${turn(x + width, y + height + 80)} ${turn(next.x + width, top - 80)} ${turn(next.x, top)}`;
    if (next !== end) d += `L${turn(next.x, next.y + next.height)}`;
  });
  return h('g.wire', { class: tie ? 'tie' : moving && 'moving' },
    h('path', { d }),
    !tie && h('path.head', { d: `M${turn(end.x, end.y)}L${turn(end.x - 4, end.y - 7)} ${turn(end.x + 4, end.y - 7)}z` }));
}

/** The worst that is to be said of a node. @type {(node: any) => [tone: string, text: string]|[]} */
function fault({ troubles, counts }) {
  if (troubles.length) return ['bad', 'in trouble'];
  if (counts?.losses) return ['bad', `${compact(counts.losses)} ${counts.losses === 1 ? 'loss' : 'losses'}`];
  const failed = Math.max(counts?.failed ?? 0, counts?.dead_lettered ?? 0);
  return failed ? ['warn', `${compact(failed)} failed`] : [];
}

/** @type {(node: any, width: number) => Child} */
function box(node, width) {
  const { kind, name, notes, counts, rates } = node;
  const [tone, faultText] = fault(node);
  const about = plain((notes[0]?.includes(kind) ? notes : [kind, ...notes]).join(' · '));
  const aside = (node.behind_bytes && `${bytes(node.behind_bytes)} behind`) || (node.used_bytes && `${bytes(node.used_bytes)}${width > 180 ? ' held' : ''}`);
  // A node that counts nothing has room for a second line of its name.
  const lines = counts ? [plain(name)] : wrap(plain(name), Math.floor((width - 2 * PAD) / NAME_LETTER));
  const top = counts || lines.length > 1 ? 21 : 30;
  const content = [
    h('title', [name, about, ...node.troubles].map(plain).join('\n')),
    h('rect.box', { class: tone, width, height: HEIGHT, rx: 8 }),
    lines.map((line, i) => h('text.name', { x: PAD, y: top + 16 * i }, fit(line, width, NAME_LETTER))),
    h('text', { x: PAD, y: top + 16 * lines.length }, fit(about, width)),
    counts && h('text.rate', { x: PAD, y: 57 }, rate((kind === 'source' || kind === 'spout' ? rates?.out : rates?.in) ?? 0)),
    h('text', { class: tone && `fault ${tone}`, x: width - PAD, y: counts ? 57 : 61, 'text-anchor': 'end' }, fit(faultText || aside || '', width - 48)),
    node.capacity_bytes > 0 && h('rect.fill', { x: 8, y: HEIGHT - 3, height: 2, width: (width - 16) * Math.min((node.used_bytes ?? 0) / node.capacity_bytes, 1) }),
  ];
  if (TOPICS.has(kind) && !name.includes('%{')) return h('a.store', { href: href(['topics', name]) }, content);
  return h('g', { class: kind === 'channel' && 'store' }, content);
}
