// The message browser.
import { h, redraw } from '../lib/dom.js';
import { count, moment, plural } from '../lib/format.js';
import { Reader, idOf } from '../lib/reader.js';
import { adjust, href } from '../lib/route.js';
import { messageRow } from '../widgets/message.js';
import { card, empty, notice } from '../widgets/parts.js';
import { plain } from '../widgets/text.js';
import { topicHeading } from './topics.js';

/** @typedef {import('../lib/dom.js').Child} Child */

const STARTS = [['latest', 'The end'], ['earliest', 'The beginning'], ['offset', 'An offset'], ['time', 'A time']];

/** @type {import('./index.js').Opener} */
export function messages({ get, query, signal }, topic) {
  const { partition = '', search = '', offset = '', time = '' } = query;
  const from = query.from ?? ((offset && 'offset') || (time && 'time') || 'latest');
  const form = { partition, search, from, offset, time: moment(time || Date.now() - 6e5).slice(0, -4).replace(' ', 'T') };
  const reader = new Reader((more) => get(['topics', topic, 'messages'], { partition, search, ...more }));
  const newestFirst = from === 'latest';

  /** Stands for the present spell of following, if there is one. @type {object|null} */
  let following = query.follow && newestFirst ? {} : null;
  const follow = (spell) => reader.follow(() => spell && spell === following && !signal.aborted, search !== '');
  const toggle = () => {
    if (!newestFirst) return visit(topic, { partition, search, follow: 1 });
    following = following ? null : {};
    adjust({ follow: following && 1 });
    follow(following);
  };
  const start = async (spell) => {
    await reader.read('first', { from, offset, time });
    const linked = reader.messages.find((message) => idOf(message) === query.open);
    if (linked) Object.assign(linked, { open: true, drawn: null });
    redraw();
    follow(spell);
  };
  start(following);

  return {
    title: `Messages of ${topic}`,
    load: () => get(['topics', topic]),
    view: (detail) => [
      topicHeading(detail.topic, 'Messages'),
      seekForm(topic, form, detail.partitions),
      reader.error && notice('bad', 'The messages could not be read', plain(reader.error)),
      reader.page?.warnings?.length > 0 && notice('warn', 'Some messages may be missing', ...reader.page.warnings.map(plain)),
      card(reader.page ? plural(reader.messages.length, search ? 'matching message' : 'message') : 'Messages', [
        rows(reader, newestFirst, { topic, search, get }),
        reader.page && footer(reader, search !== '', following !== null, newestFirst),
      ], [
        newestFirst ? 'Newest first' : 'Oldest first',
        h('button.button.pulse', { id: 'follow', class: following ? 'good' : 'idle', 'aria-pressed': String(following !== null), onclick: toggle }, 'Follow'),
      ]),
    ],
  };
}

/** Opens the browser anew, even at the same address. @type {(topic: string, query: import('../lib/route.js').Query) => void} */
function visit(topic, query) {
  const before = location.href;
  location.hash = href(['topics', topic, 'messages'], query);
  if (location.href === before) dispatchEvent(new HashChangeEvent('hashchange'));
}

/** @type {(topic: string, form: Record<string, string>, partitions: any[]) => Child} */
function seekForm(topic, form, partitions) {
  const bound = (name) => ({
    name, value: form[name],
    oninput(event) {
      form[name] = event.target.value;
      redraw();
    },
  });
  const select = (name, choices) => h('select', bound(name), choices.map(([value, text]) => h('option', { value }, text)));
  const onsubmit = (event) => {
    event.preventDefault();
    const { partition, from, search } = form;
    visit(topic, {
      partition, search, from: from !== 'latest' && from,
      offset: from === 'offset' && form.offset, time: from === 'time' && new Date(form.time).toISOString(),
    });
  };
  return h('form.card.seek', { onsubmit },
    h('label', 'Partition', select('partition', [['', 'All'], ...partitions.map((p) => [String(p.partition), p.partition])])),
    h('label', 'Start at', select('from', STARTS)),
    form.from === 'offset' && h('label', 'Offset', h('input', { ...bound('offset'), inputmode: 'numeric', pattern: '[0-9]+', size: 12, required: true })),
    form.from === 'time' && h('label', 'Local time', h('input', { type: 'datetime-local', step: 1, required: true, ...bound('time') })),
    h('label.grow', 'Search', h('input', { type: 'search', maxlength: 1024, placeholder: 'Text in a key, value or header', ...bound('search') })),
    h('button.button.primary', 'Show'));
}

/** @type {(reader: Reader, newestFirst: boolean, context: import('../widgets/message.js').Context) => Child} */
function rows({ page, error, messages: all }, newestFirst, context) {
  if (!page) return !error && empty('Reading…');
  if (!all.length) {
    return context.search
      ? empty(page.stopped === 'end' ? 'No message matches' : 'No match so far')
      : empty('No messages here', 'Only committed messages show. Choose Follow to see new ones as they arrive.');
  }
  return h('div.messages',
    h('div.columns', { 'aria-hidden': 'true' }, ['Partition', 'Offset', 'Time', 'Key', 'Value'].map((title) => h('span', title))),
    (newestFirst ? all.toReversed() : all).map((message) => messageRow(message, context)));
}

/** @type {(reader: Reader, searching: boolean, following: boolean, newestFirst: boolean) => Child} */
function footer(reader, searching, following, newestFirst) {
  const { page, busy } = reader;
  const more = (side, text) => h('button.button', { id: side, 'aria-busy': String(busy), onclick: () => reader.read(side) }, text);
  const progress = searching && [
    `Searched ${plural(reader.scanned, 'message')}`,
    page.stopped === 'end' ? '. ' : `${page.reached ? `, as far as ${moment(page.reached).slice(0, -4)}` : ''}. About ${count(page.remaining)} are left. `,
  ];
  return h('footer',
    h('span.muted', progress, following && 'Following. ', reader.skipped && 'Messages came faster than the page shows them, so some were skipped.'),
    !following && h('div.actions',
      reader.older !== '' && more('older', searching && newestFirst ? 'Go on' : 'Older'),
      more('newer', (reader.atEnd && 'Check for newer') || (searching && !newestFirst ? 'Go on' : 'Newer'))));
}
