// Requests to the console's own API.
import { encodeQuery } from './route.js';

const PATIENCE = 45e3;

/** @typedef {(path: (string|number)[], query?: import('./route.js').Query) => Promise<any>} Get */

/**
 * Returns a way to ask the API until a signal ends it. A failure has a status, unless the console did not answer.
 * @param {AbortSignal} signal
 * @returns {Get}
 */
export const client = (signal) => async (path, query = {}) => {
  const url = new URL(`api/${path.map(encodeURIComponent).join('/')}${encodeQuery(query)}`, location.href);
  url.username = url.password = ''; // fetch refuses them, and the browser has remembered them
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]) }).catch((cause) => {
    throw new Error('The console does not answer. Check that millrace console is still running.', { cause });
  });
  if (response.ok) return response.json();
  const json = response.headers.get('Content-Type')?.includes('json');
  const reason = json ? (await response.json()).error : await response.text();
  throw Object.assign(new Error(reason || `HTTP ${response.status}`), { status: response.status });
};

/** @type {(ms: number) => Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
