// A page describes itself anew on every change, and patch alters only what differs. So a refresh keeps the scroll
// position, the focus and the selection. Strings only ever become text nodes and attribute values.

/** @typedef {{tag: string, props: Record<string, any>, children: (View|string)[]}} View */
/** @typedef {View|string|number|boolean|null|undefined|Child[]} Child */

const SVG = 'http://www.w3.org/2000/svg';

/** @type {WeakMap<Node, View|string>} */
const drawn = new WeakMap();

/**
 * Describes an element. A child that is left out still holds its place, so that its siblings keep their elements.
 * @param {string} selector A tag and its classes, such as "td.number".
 * @param {...any} rest Children, after an optional object of attributes, handlers (onclick) and a key.
 * @returns {View}
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const props = rest[0]?.constructor === Object && !('tag' in rest[0]) ? { ...rest.shift() } : {};
  props.class = [...classes, props.class].filter(Boolean).join(' ') || null;
  const children = rest.flat(Infinity).map((child) => {
    if (child === null || child === undefined || typeof child === 'boolean') return '';
    return child.tag ? child : String(child);
  });
  return { tag, props, children };
}

/**
 * Makes an element's children match their descriptions.
 * @param {Element} parent
 * @param {(View|string)[]} views
 */
export function patch(parent, views) {
  const identity = (view, index) => `${view.tag}:${view.props?.key === undefined ? index : `=${view.props.key}`}`;
  const old = new Map([...parent.childNodes].map((node, i) => [identity(drawn.get(node) ?? '', i), node]));
  const nodes = views.map((view, i) => {
    const node = old.get(identity(view, i)) ?? create(parent, view);
    old.delete(identity(view, i));
    update(node, view);
    return node;
  });
  const wanted = new Set(nodes);
  for (const node of Array.from(parent.childNodes)) if (!wanted.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    // Unlike insertBefore, moveBefore keeps the focus in a row that changes places.
    else if (node.isConnected && parent.moveBefore) parent.moveBefore(node, next);
    else parent.insertBefore(node, next);
  }
}

/** @type {(parent: Element, view: View|string) => Node} */
function create(parent, view) {
  if (typeof view === 'string') return document.createTextNode('');
  const vector = view.tag === 'svg' || parent.namespaceURI === SVG;
  return vector ? document.createElementNS(SVG, view.tag) : document.createElement(view.tag);
}

/** @type {(node: any, view: View|string) => void} */
function update(node, view) {
  const before = drawn.get(node);
  if (before === view) return;
  drawn.set(node, view);
  if (typeof view === 'string') {
    node.data = view;
    return;
  }
  patch(node, view.children);
  for (const name of Object.keys({ ...before?.props, ...view.props })) {
    const value = view.props[name];
    if (name === 'key' || value === before?.props[name]) continue;
    if (name.startsWith('on')) node[name] = value;
    else if (name === 'value' && node.tagName !== 'OPTION') node.value = value ?? '';
    else if (name.startsWith('--')) node.style.setProperty(name, value);
    else if (value === null || value === undefined || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? '' : value);
  }
}

/** Asks for the page to be drawn again. */
export function redraw() {
  dispatchEvent(new Event('redraw'));
}
