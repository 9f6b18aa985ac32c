// The charts of flow and of latency.
import { compact, duration, rate } from '../lib/format.js';
import { adjust, current } from '../lib/route.js';
import { chart } from './chart.js';
import { card, empty, segments } from './parts.js';

/** @typedef {import('../lib/dom.js').Child} Child */

const SPANS = [['5', '5 min'], ['15', '15 min'], ['60', '1 hour']];

/** @returns {string} */
const minutes = () => SPANS.find(([value]) => value === current().query.minutes)?.[0] ?? '15';

/** @returns {Child} */
export const spanPicker = () => segments('Time span', SPANS, minutes(), (value) => adjust({ minutes: value }));

/**
 * Keeps the chosen span of a series, and puts an empty point where one is missing, to break the lines there.
 * @param {{time: string, seconds: number}[]} series
 * @returns {any[]}
 */
function recent(series) {
  const from = Date.parse(series.at(-1)?.time) - minutes() * 6e4;
  const points = [];
  for (const point of series) {
    const at = Date.parse(point.time);
    if (at < from) continue;
    const start = at - point.seconds * 1e3;
    if (start - points.at(-1)?.at > point.seconds * 1500) points.push({ at: start });
    points.push({ ...point, at });
  }
  return points;
}

/** @type {(points: any[], field: string) => (number|null)[]} */
const column = (points, field) => points.map((point) => point[field] ?? null);

/** @returns {Child} */
const measuring = () => empty('Measuring', 'The chart begins when the console has measured twice. It keeps an hour.');

/** @type {(series: any[], aside?: Child) => Child} */
export function flowCard(series, aside = 'Messages a second') {
  const points = recent(series);
  const read = points.some((point) => point.consumed !== undefined);
  const marked = (look, name) => ({ look, name, holds: points.map((point) => point.mark === look) });
  const title = read ? 'Produced and consumed' : 'Produced';
  return card(title, points.length < 2 ? measuring() : chart({
    label: title, times: column(points, 'at'), format: rate,
    lines: [
      { name: 'Produced', look: 'first', filled: true, values: column(points, 'produced') },
      ...(read ? [{ name: 'Consumed', look: 'second', values: column(points, 'consumed') }] : []),
    ],
    bands: read ? [marked('under', 'Under-consumed'), marked('over', 'Over-consumed')] : [],
  }), aside);
}

/** @type {(series: any[]) => Child} */
export function lagCard(series) {
  const points = recent(series);
  return card('Lag', points.length < 2 ? measuring() : chart({
    label: 'Lag', times: column(points, 'at'), format: compact, leastTop: 4,
    lines: [{ name: 'Not yet consumed', look: 'first', filled: true, values: column(points, 'lag') }],
  }), 'Messages');
}

/** @type {(series: any[], title?: string, aside?: string) => Child} */
export function latencyCard(series, title = 'End-to-end latency', aside = 'From a record’s timestamp until it is processed') {
  const points = recent(series);
  if (points.length < 2) {
    return card(title, empty('No latency measured yet', 'It shows while records pass through a topology that reports.'));
  }
  return card(title, chart({
    label: title, times: column(points, 'at'), format: duration,
    unit: (most) => [864e5, 36e5, 6e4].find((unit) => most >= unit) ?? 1,
    lines: [
      { name: 'Median', look: 'first', filled: true, values: column(points, 'p50_ms') },
      { name: '99th percentile', look: 'second', values: column(points, 'p99_ms') },
      { name: 'Maximum', look: 'third', values: column(points, 'max_ms') },
    ],
  }), aside);
}
