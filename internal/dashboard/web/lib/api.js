import { Store } from "./store.js";

// Instances behind one reverse proxy share an origin, and differ in their path.
const tokenKey = `beanrow token ${location.pathname}`;

export const token = new Store(localStorage.getItem(tokenKey) ?? "");

/** Keeps a token that has proved right for other tabs, so that a stale link cannot replace it. */
export function rememberToken() {
  localStorage.setItem(tokenKey, token.value);
}

/** @typedef {Record<string, string | number | undefined>} Query */

/**
 * @param {string} path
 * @param {Query} query
 */
export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
}

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 where nothing answered
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Sends a GET, or with a body a POST.
 * @param {string} path
 * @param {object | undefined} body
 * @param {AbortSignal | undefined} signal
 */
async function send(path, body, signal) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "Beanrow-Token": encodeURIComponent(token.value), "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new ApiError("beanrow does not answer", 0);
  });
  if (!response.ok) {
    const failure = await response.json().catch(() => null);
    throw new ApiError(failure?.message ?? `the server answered ${response.status}`, response.status);
  }
  return response;
}

/**
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function ask(path, signal) {
  return (await send(path, undefined, signal)).json();
}

/**
 * Reads an answer of one JSON value a line, and yields the values that have arrived together.
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<any[]>}
 */
export async function* stream(path, body, signal) {
  const response = await send(path, body, signal);
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop() ?? "";
    yield lines.map((line) => JSON.parse(line));
  }
}
