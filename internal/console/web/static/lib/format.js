// Numbers, sizes and times as people read them. What is unknown shows as a dash.

const DASH = '–';
const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

/** @type {(format: (n: number) => string) => (n?: number|null) => string} */
const known = (format) => (n) => (n === null || n === undefined || n < 0 ? DASH : format(n));

/** An exact count. */
export const count = known((n) => whole.format(n));

/** A count in three digits: 1.23M. */
export const compact = known((n) => short.format(n < 1 ? Math.round(n * 100) / 100 : n));

/** A number for each second. */
export const rate = known((n) => `${compact(n)}/s`);

/** A size in binary units. */
export const bytes = known((n) => {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  return `${(power ? rough : whole).format(n / 1024 ** power)} ${units[power]}`;
});

/** A length of time, given in milliseconds. */
export const duration = known((ms) => {
  const units = [[864e5, 'd'], [36e5, 'h'], [6e4, 'min'], [1e3, 's']];
  const [size, unit] = units.find(([least]) => ms >= least) ?? [1, 'ms'];
  return `${rough.format(Math.round((ms / size) * 10) / 10)} ${unit}`;
});

/** @type {(n: number, noun: string) => string} */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @type {(time: string|number) => string} */
export const since = (time) => duration(Math.max(Math.round((Date.now() - new Date(time)) / 1e3), 1) * 1e3);

/**
 * A moment in the viewer's time zone: 2026-01-31 14:05:09.250.
 * @param {string|number} time
 * @returns {string}
 */
export function moment(time) {
  const date = new Date(time);
  const local = new Date(date - date.getTimezoneOffset() * 6e4);
  return Number.isNaN(local.getTime()) ? DASH : local.toISOString().replace('T', ' ').slice(0, -1);
}

/** @type {(time: string|number) => string} */
export const clock = (time) => moment(time).slice(-12, -4);

/** @type {<T>(items: T[], value: (item: T) => number|null|undefined) => number} */
export const sum = (items, value) => items.reduce((total, item) => total + Math.max(value(item) ?? 0, 0), 0);
