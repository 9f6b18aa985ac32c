// A chart of lines over time. Across, all is placed in percent, so it fits any width without being measured.
import { h, redraw } from '../lib/dom.js';
import { clock } from '../lib/format.js';

const HEIGHT = 168;
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600].map((s) => s * 1e3);

/** The time that is pointed at. All charts share it. @type {number|null} */
let pointed = null;
addEventListener('hashchange', () => {
  pointed = null;
});

/**
 * @typedef {object} Chart
 * @property {string} label
 * @property {number[]} times In milliseconds, rising; at least two.
 * @property {{name: string, look: string, values: (number|null)[], filled?: boolean}[]} lines
 * @property {{name: string, look: string, holds: boolean[]}[]} [bands] Each marks the stretch that ends at a time.
 * @property {(value: number|null) => string} format
 * @property {number} [leastTop] How high the axis goes at least.
 * @property {(most: number) => number} [unit] What the axis counts in, so that its marks are round.
 */

/** @type {(chart: Chart) => import('../lib/dom.js').View} */
export function chart({ label, times, lines, bands = [], format, leastTop = 1, unit = () => 1 }) {
  const [first, last] = [times[0], times.at(-1)];
  const most = Math.max(leastTop, ...lines.flatMap((line) => line.values));
  const step = roundStep(most / unit(most) / 4) * unit(most);
  const levels = Array.from({ length: Math.ceil(most / step) + 1 }, (_, i) => i * step);
  const x = (time) => ((time - first) / (last - first)) * 100;
  const y = (value) => HEIGHT * (1 - value / levels.at(-1));
  const nearest = (time) => times.reduce((best, t, i) => (Math.abs(t - time) < Math.abs(times[best] - time) ? i : best), 0);
  const at = pointed === null ? -1 : nearest(pointed);

  const point = (time) => {
    pointed = time;
    redraw();
  };
  const follow = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    point(first + ((event.clientX - box.left) / box.width) * (last - first));
  };
  const onkeydown = (event) => {
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: times.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    point(at < 0 ? last : times[Math.min(Math.max(to, 0), times.length - 1)]);
  };
  const trace = ({ look, values, filled }) => runs(values.map((value) => value !== null)).map(([from, to]) => {
    const points = values.slice(from, to + 1).map((value, i) => `${x(times[from + i]).toFixed(2)},${y(value).toFixed(1)}`);
    return h('g', { class: look },
      filled && h('path.area', { d: `M${x(times[from])},${HEIGHT}L${points.join('L')}V${HEIGHT}Z` }),
      h('path.line', { d: `M${points.join('L')}h0` }));
  });
  const shade = ({ look, holds }) => runs(holds).map(([from, to]) => {
    const left = x(times[Math.max(from - 1, 0)]);
    return h('rect.band', { class: look, x: left, width: x(times[to]) - left, height: HEIGHT });
  });
  const swatch = (kind, { look, name }) => h('span', h('i', { class: `${kind} ${look}` }), name);

  return h('figure.chart',
    h('div.plot', {
      tabindex: 0, role: 'group', 'aria-label': `${label}. The arrow keys read out values.`,
      onpointermove: follow, onpointerdown: follow, onkeydown, onblur: () => point(null),
      onpointerleave: (event) => event.pointerType === 'mouse' && point(null),
    },
      h('svg', { height: HEIGHT, 'aria-hidden': 'true' },
        h('g', levels.map((level) => [
          h('line.grid', { x2: '100%', y1: y(level), y2: y(level) }),
          h('text', { x: -8, y: y(level) + 4, 'text-anchor': 'end' }, format(level))])),
        h('g', timeMarks(first, last).filter(([time]) => x(time) < 95).map(([time, text]) =>
          h('text', { x: `${x(time)}%`, y: HEIGHT + 18, 'text-anchor': 'middle' }, text))),
        h('svg', { viewBox: `0 0 100 ${HEIGHT}`, preserveAspectRatio: 'none' }, bands.map(shade), lines.map(trace)),
        at >= 0 && h('g',
          h('line.cursor', { x1: `${x(times[at])}%`, x2: `${x(times[at])}%`, y2: HEIGHT }),
          lines.map(({ look, values }) => values[at] !== null && h('circle', { class: look, cx: `${x(times[at])}%`, cy: y(values[at]), r: 3.5 })))),
      at >= 0 && h('div.readout', { class: x(times[at]) > 50 && 'left', '--at': `${x(times[at])}%`, role: 'status' },
        h('strong', clock(times[at])),
        lines.map((line) => h('div', swatch('stroke', line), h('b', format(line.values[at])))),
        bands.map((band) => band.holds[at] && h('div', swatch('patch', band))))),
    h('figcaption', lines.map((line) => swatch('stroke', line)), bands.map((band) => swatch('patch', band))));
}

/** @type {(least: number) => number} */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((n) => n * power >= least);
}

/** @type {(first: number, last: number) => [time: number, text: string][]} */
function timeMarks(first, last) {
  const step = TIME_STEPS.find((s) => (last - first) / s <= 4.5) ?? (last - first) / 4;
  const marks = [];
  for (let time = Math.ceil(first / step) * step; time <= last; time += step) {
    marks.push([time, clock(time).slice(0, step < 6e4 ? 8 : 5)]);
  }
  return marks;
}

/** The first and last index of each stretch that holds. @type {(holds: boolean[]) => [number, number][]} */
function runs(holds) {
  const found = [];
  holds.forEach((yes, i) => {
    if (yes && holds[i - 1]) found.at(-1)[1] = i;
    else if (yes) found.push([i, i]);
  });
  return found;
}
