import { token, withQuery } from "./api.js";
import { Store } from "./store.js";

/** @typedef {{page: string, query: URLSearchParams}} Route */

/**
 * Routes live in the fragment, so the page works under any path prefix.
 * @returns {Route}
 */
function read() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given !== null) {
    token.set(given);
    history.replaceState(null, "", "#/"); // so that an address can be shared or shown without it
  }
  const [, page = "", query = ""] = /^#\/(\w*)\??(.*)/.exec(location.hash) ?? [];
  return { page, query: new URLSearchParams(query) };
}

export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));

/**
 * @param {string} page
 * @param {import("./api.js").Query} [query]
 */
export const link = (page, query = {}) => withQuery(`#/${page}`, query);
