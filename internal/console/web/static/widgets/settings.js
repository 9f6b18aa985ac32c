// The settings of a topic or a broker.
import { h } from '../lib/dom.js';
import { bytes, duration } from '../lib/format.js';
import { adjust, current } from '../lib/route.js';
import { card, empty, segments, tag } from './parts.js';
import { filterBox, table } from './table.js';
import { plain } from './text.js';

const SOURCES = { default: 'Default', topic: 'This topic', broker: 'This broker', cluster: 'The cluster', static: 'The broker’s file' };

/** @type {(setting: any) => import('../lib/dom.js').Child} */
function valueOf({ name, value, sensitive }) {
  if (sensitive) return h('span.muted', 'hidden');
  if (!value) return h('span.muted', 'not set');
  const format = (name.endsWith('.ms') && duration) || (name.endsWith('.bytes') && bytes);
  return [h('code', plain(value)), format && value >= 1000 && Number.isSafeInteger(Number(value)) && tag(format(Number(value)))];
}

/** @type {(settings: any[]) => import('../lib/dom.js').Child} */
export function settingsCard(settings) {
  const show = current().query.show ?? '';
  return card('Settings',
    table('settings', settings.filter((setting) => !show || setting.source !== 'default'), [
      { title: 'Name', value: (s) => s.name },
      { title: 'Value', value: (s) => s.value ?? '', cell: valueOf },
      { title: 'Set by', minor: true, value: (s) => s.source, cell: (s) => h('span', { class: s.source === 'default' && 'muted' }, SOURCES[s.source] ?? 'Unknown') },
    ], { none: empty(settings.length ? 'All settings have their defaults' : 'Kafka told no settings') }),
    [segments('Which settings', [['', 'All'], ['changed', 'Changed']], show, (value) => adjust({ show: value })), filterBox('settings', 'Filter settings')]);
}
