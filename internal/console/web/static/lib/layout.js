// Lays a wiring out in layers, from top to bottom.

const GAP_WITHIN = 28;
const LANE = 16;
const SWEEPS = 4;

/** @typedef {{x: number, y: number, width: number, height: number}} Box X is its middle, y its top. */

/**
 * @param {{width: number, height: number}[]} sizes One for each node.
 * @param {{from: number, to: number}[]} edges
 * @param {number} gap Between layers.
 * @returns {{boxes: Box[], routes: Box[][], width: number, height: number}} A route has the boxes that an edge passes.
 */
export function layOut(sizes, edges, gap) {
  const boxes = rank(sizes.length, edges).map((layer, i) => ({ ...sizes[i], layer, above: [], below: [] }));
  const layers = Array.from({ length: Math.max(0, ...boxes.map((box) => box.layer + 1)) }, () => []);
  for (const box of boxes) layers[box.layer].push(box);

  // An edge that spans layers gets a lane in each, so that it runs beside nodes and not under them.
  const routes = edges.map(({ from, to }) => {
    const route = [boxes[from]];
    for (let layer = boxes[from].layer + 1; layer < boxes[to].layer; layer++) {
      route.push({ width: LANE, height: 0, lane: true, above: [], below: [] });
      layers[layer].push(route.at(-1));
    }
    route.push(boxes[to]);
    route.slice(1).forEach((box, i) => {
      box.above.push(route[i]);
      route[i].below.push(box);
    });
    return route;
  });

  for (const layer of layers) place(layer, 'above');
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of layers.toReversed()) place(layer, 'below');
    for (const layer of layers) place(layer, 'above');
  }

  const all = layers.flat();
  const left = Math.min(...all.map((box) => box.x - box.width / 2));
  let bottom = 0;
  layers.forEach((layer, i) => {
    const y = i === 0 ? 0 : bottom + gap;
    const height = Math.max(0, ...layer.map((box) => box.height));
    for (const box of layer) Object.assign(box, { x: box.x - left, y, height: box.lane ? height : box.height });
    bottom = y + height;
  });
  return { boxes, routes, width: Math.max(0, ...all.map((box) => box.x + box.width / 2)), height: bottom };
}

/**
 * Gives each node the length of the longest path to it. An edge that closes a loop, as through a topic, does not count.
 * @param {number} nodes
 * @param {{from: number, to: number}[]} edges
 * @returns {number[]}
 */
export function rank(nodes, edges) {
  const seen = new Set();
  const order = [];
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    for (const edge of edges) if (edge.from === node) visit(edge.to);
    order.unshift(node);
  };
  for (let node = 0; node < nodes; node++) visit(node);
  const ranks = Array.from({ length: nodes }, () => 0);
  order.forEach((node, i) => {
    for (const { from, to } of edges) {
      if (from === node && order.indexOf(to) > i) ranks[to] = Math.max(ranks[to], ranks[from] + 1);
    }
  });
  return ranks;
}

/**
 * Moves a layer's boxes as near to the middle of their neighbours as they can get without overlapping.
 * @param {any[]} layer
 * @param {'above'|'below'} side
 */
function place(layer, side) {
  for (const box of layer) {
    const placed = box[side].filter((other) => other.x !== undefined);
    box.wish = placed.length ? placed.reduce((total, other) => total + other.x, 0) / placed.length : (box.x ?? 0);
  }
  layer.sort((a, b) => a.wish - b.wish);
  // Less the room that those before it need, positions must not fall: neighbours that would are pooled at their mean.
  const pools = [];
  let room = 0;
  for (const box of layer) {
    box.room = room + box.width / 2;
    room += box.width + GAP_WITHIN;
    let pool = { boxes: [box], total: box.wish - box.room };
    while (pools.length && pools.at(-1).total / pools.at(-1).boxes.length > pool.total / pool.boxes.length) {
      const before = pools.pop();
      pool = { boxes: [...before.boxes, ...pool.boxes], total: before.total + pool.total };
    }
    pools.push(pool);
  }
  for (const { boxes, total } of pools) for (const box of boxes) box.x = total / boxes.length + box.room;
}
