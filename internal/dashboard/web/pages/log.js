import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { stream } from "../lib/api.js";
import { clock, plain } from "../lib/format.js";
import { html } from "../lib/html.js";
import { visible } from "../lib/poll.js";
import { link } from "../lib/route.js";
import { Button, Empty, Heading, Notice } from "../parts/basics.js";

/** @import { Entry, PageProps } from "../lib/types.js" */
/** @typedef {{text: string, row: unknown}} Line */

const maxLines = 1000;
let serial = 0;

/**
 * Builds a line's elements once. Preact passes over an element that it has seen before.
 * @param {Entry} entry
 * @returns {Line}
 */
function toLine({ time, level, stream: output, pool, slot, job, msg, attrs = [] }) {
  const kind = (level ?? output ?? "").toLowerCase();
  const source = pool && (slot === undefined ? pool : `${pool}/${slot}`);
  const details = plain(attrs.map(({ key, value }) => ` ${key}=${value}`).join(""));
  return {
    text: `${kind} ${source ?? ""} ${job ?? ""} ${msg}${details}`.toLowerCase(),
    row: html`
      <div key=${serial++} class="line is-${kind}">
        <time title=${time}>${clock(time)}</time><span class="kind">${kind}</span><span class="source">${source}</span>
        <span class="message">
          ${job && html`<a tabindex="-1" href=${link("log", { pool, job })}>${job}</a>${" "}`}${plain(msg)}
          <span class="muted">${details}</span>
        </span>
      </div>`,
  };
}

/**
 * Follows the log, and starts afresh when the connection has broken.
 * @param {string} pool
 * @param {string} job
 * @param {boolean} live
 */
function useLog(pool, job, live) {
  const [state, setState] = useState(/** @type {{lines: Line[], error?: string}} */ ({ lines: [] }));
  useEffect(() => {
    if (!live) return undefined;
    const stop = new AbortController();
    /** @param {number} milliseconds */
    const sleep = (milliseconds) => new Promise((wake) => { setTimeout(wake, milliseconds); });
    const follow = async () => {
      /** @type {Line[]} */
      let lines = [];
      const filter = { pools: pool ? [pool] : [], job, lines: maxLines, follow: true };
      for await (const entries of stream("logs", filter, stop.signal)) {
        if (stop.signal.aborted) return;
        lines = [...lines, ...entries.slice(-maxLines).map(toLine)].slice(-maxLines);
        setState({ lines });
        await sleep(50); // a flood arrives in batches, and leaves the page usable
      }
    };
    (async () => {
      while (!stop.signal.aborted) {
        await follow().catch((error) => error.status === 400 && setState({ lines: [], error: error.message }));
        await sleep(2000);
      }
    })();
    return () => stop.abort();
  }, [pool, job, live]);
  return state;
}

/** @param {{pool: string, job: string, search: string, paused: boolean}} props */
function Lines({ pool, job, search, paused }) {
  const { lines, error } = useLog(pool, job, visible.use() && !paused);
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [lines, search]);
  /** @param {{currentTarget: HTMLElement}} event */
  const scrolled = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
    atEnd.current = scrollHeight - scrollTop - clientHeight < 40;
  };

  const shown = lines.filter(({ text }) => text.includes(search.toLowerCase()));
  return html`
    ${error && html`<${Notice} title="Cannot follow this log.">${error}<//>`}
    <div class="card log" ref=${box} onScroll=${scrolled} tabindex="0" role="log" aria-live="off" aria-label="Log">
      ${shown.map(({ row }) => row)}
      ${shown.length === 0 && html`
        <${Empty} icon="log" title=${search ? "No recent line matches" : "No recent lines"}>
          New ones appear here as they are written.
        <//>`}
    </div>`;
}

/** @param {PageProps} props */
export function Log({ status, query }) {
  const [pool, job] = [query.get("pool") ?? "", query.get("job") ?? ""];
  const [search, setSearch] = useState("");
  const [paused, setPaused] = useState(false);
  /** @param {string} chosen */
  const choose = (chosen) => {
    setPaused(false);
    location.hash = link("log", { pool: chosen || undefined });
  };
  return html`
    <${Heading} title=${job ? html`<a href=${link("log", { pool })}>Log</a> / job ${job}` : "Log"}
      about="beanrow’s events and its workers’ output, as they happen.">
      <select aria-label="Pool" value=${pool}
        onChange=${(/** @type {{currentTarget: HTMLSelectElement}} */ event) => choose(event.currentTarget.value)}>
        <option value="">All pools</option>
        ${status.pools.map(({ name }) => html`<option value=${name}>${name}</option>`)}
      </select>
      <input type="search" aria-label="Filter the lines" placeholder="Filter"
        onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => setSearch(event.currentTarget.value)} />
      <${Button} icon=${paused ? "play" : "pause"} onClick=${() => setPaused(!paused)}>${paused ? "Follow" : "Hold"}<//>
    <//>
    <${Lines} key="${pool} ${job}" pool=${pool} job=${job} search=${search} paused=${paused} />`;
}
