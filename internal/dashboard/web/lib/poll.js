import { useLayoutEffect, useState } from "preact/hooks";
import { ask, token } from "./api.js";
import { Store } from "./store.js";

/** A tab that nobody looks at asks for nothing. */
export const visible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

const edition = new Store(0);

/** Has each poll ask again now, as after a command. */
export function refresh() {
  edition.set(edition.value + 1);
}

/**
 * @template T
 * @typedef {{data?: T, error?: import("./api.js").ApiError}} Polled
 */

/**
 * A hook that keeps an answer fresh. After an error the last answer stays. A question that takes long, such as a scan
 * of a million jobs, is asked less often.
 * @param {string} key the path to ask; a new one drops the old answer
 * @param {number} [seconds] between two questions
 * @param {(path: string, signal: AbortSignal) => Promise<unknown>} [load]
 * @returns {Polled<any>}
 */
export function usePoll(key, seconds = 2, load = ask) {
  const [state, setState] = useState(/** @type {Polled<unknown> & {key?: string}} */ ({}));
  const shown = visible.use();
  // A plain effect would wait for the next frame before it asked.
  useLayoutEffect(() => {
    if (!shown || !token.value) return undefined;
    const stop = new AbortController();
    let timer = 0;
    const poll = async () => {
      const began = performance.now();
      const answer = await load(key, stop.signal).then((data) => ({ data }), (error) => ({ error }));
      if (stop.signal.aborted) return;
      setState((last) => ({ key, data: last.key === key ? last.data : undefined, ...answer }));
      const rest = "error" in answer ? 0 : Math.min(10 * (performance.now() - began), 30_000);
      timer = setTimeout(poll, Math.max(seconds * 1000, rest));
    };
    poll();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, shown, edition.use(), token.use()]);
  return state.key === key ? state : {};
}
