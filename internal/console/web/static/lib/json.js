// JSON.parse rounds large integers, drops repeated keys and reorders numeric ones. This keeps every token as written.

/**
 * @typedef {object} Value
 * @property {string} [key] With its quotes, in an object.
 * @property {string} [text] A scalar, or what is nested too deep to lay out.
 * @property {string} [brackets] "{}" or "[]".
 * @property {Value[]} [items]
 */

const MOST_DEPTH = 32;

/**
 * @param {string} text
 * @returns {Value|null} Null unless the text is one JSON object or array.
 */
export function parse(text) {
  const source = text.replace(/^\ufeff/, '');
  if (!/^\s*[[{]/.test(source)) return null;
  try {
    JSON.parse(source); // so that what follows can trust the syntax
  } catch {
    return null;
  }
  const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s{}[\],:"]+/g;
  const next = () => tokens.exec(source)[0];
  const opens = (token) => token === '{' || token === '[';
  const closes = (token) => token === '}' || token === ']';

  const skip = () => {
    const start = tokens.lastIndex - 1;
    for (let open = 1; open > 0; ) {
      const token = next();
      open += opens(token) - closes(token);
    }
    return source.slice(start, tokens.lastIndex);
  };
  const value = (first, depth) => {
    if (!opens(first)) return { text: first };
    if (depth === MOST_DEPTH) return { text: skip() };
    const items = [];
    for (let token = next(); !closes(token); token = next()) {
      items.push(first === '{' ? { key: token, ...value(next(), depth + 1) } : value(token, depth + 1));
    }
    return { brackets: first === '{' ? '{}' : '[]', items };
  };
  return value(next(), 0);
}
