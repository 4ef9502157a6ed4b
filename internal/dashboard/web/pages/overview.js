import { useMemo } from "preact/hooks";
import { ask, withQuery } from "../lib/api.js";
import { ago, count, duration, plain, plural, secondsSince, short, size, sum } from "../lib/format.js";
import { html } from "../lib/html.js";
import { usePoll } from "../lib/poll.js";
import { link } from "../lib/route.js";
import { Badge, Card, Count, Heading, Notice, Tabs, Wait } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { theme } from "../parts/shell.js";
import { table } from "../parts/table.js";
import { busy, Failed, failed, NoPools, Trouble } from "./pools.js";

/** @import { Backlog, PageProps, Pool, Sample, Schedule, Status, Tube } from "../lib/types.js" */

const spans = [5, 15, 60];
const waitSteps = [0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400, 604800, 8640000];

/** @type {Sample[]} */
let samples = [];

/**
 * Asks only for the samples that are new.
 * @param {string} path
 * @param {AbortSignal} signal
 */
async function loadSamples(path, signal) {
  /** @type {Sample[]} */
  const fresh = await ask(withQuery(path, { since: samples.at(-1)?.at }), signal);
  if (fresh.length === 0) return samples;
  // A line across a time in which beanrow took no samples would be made up.
  const joined = samples.some(({ at }) => at > fresh[0].at - 60_000);
  samples = [...samples.filter(({ at }) => joined && at < fresh[0].at), ...fresh].slice(-721);
  return samples;
}

/**
 * Jobs a minute before each sample, over a window that keeps single jobs from drawing spikes.
 * @param {Sample[]} history
 * @param {"done" | "failed"} counter
 * @param {number} window in samples
 */
const rates = (history, counter, window) => history.map((sample, index) => {
  const from = history[Math.max(index - window, 0)];
  const grown = sample[counter] - from[counter]; // less than none after a restart
  return from === sample || grown < 0 ? null : Math.round((grown * 60_000) / (sample.at - from.at));
});

/** @param {{history: Sample[], minutes: number}} props */
function Charts({ history, minutes }) {
  return useMemo(() => {
    const shared = { times: history.map(({ at }) => at / 1000), span: minutes * 60 };
    const window = minutes > 15 ? 12 : 3;
    /** @param {keyof Backlog} name */
    const backlog = (name) => history.map((sample) => sample.backlog?.[name] ?? null);
    return html`
      <div class="charts">
        <${Chart} ...${shared} title="Throughput" unit="jobs a minute" format=${short} series=${[
          { name: "Done", tone: "good", values: rates(history, "done", window) },
          { name: "Failed", tone: "bad", values: rates(history, "failed", window) },
        ]} />
        <${Chart} ...${shared} title="Backlog" unit="jobs" format=${short} series=${[
          { name: "Ready", tone: "info", values: backlog("ready") },
          { name: "Delayed", tone: "other", values: backlog("delayed") },
        ]} />
        <${Chart} ...${shared} title="Wait" unit="of the oldest ready job" format=${duration} steps=${waitSteps}
          series=${[{ name: "Longest", tone: "warn", values: backlog("oldest_seconds") }]} />
      </div>`;
  }, [history, minutes, theme.use()]);
}

/** @param {{status: Status, tubes?: Tube[]}} props */
function Tiles({ status: { pools }, tubes }) {
  /** @param {keyof Backlog} name */
  const total = (name) => (tubes ? count(sum(tubes, (tube) => tube[name])) : "–");
  const slowest = tubes?.filter((tube) => tube.ready && tube.pools.length)
    .sort((a, b) => b.oldest_seconds - a.oldest_seconds)[0];
  const buried = tubes?.filter((tube) => tube.buried).length;
  const workers = pools.flatMap((pool) => pool.workers);
  const tiles = [
    ["Done", count(sum(pools, (pool) => pool.counts.done)), `${plural(sum(pools, failed), "failed run")}`, "failures"],
    ["Busy workers", html`${sum(pools, busy)} <small>of ${workers.length}</small>`,
      `${size(sum(workers, ({ rss }) => rss))} of memory`, "pools"],
    ["Ready", total("ready"), `${total("delayed")} delayed`, "tubes"],
    ["Longest wait", tubes ? duration(slowest?.oldest_seconds ?? 0) : "–", slowest && `in ${slowest.tube}`, "tubes"],
    ["Buried", total("buried"), buried ? `in ${plural(buried, "tube")}` : "", "buried", buried && "alarmed"],
  ];
  return html`
    <div class="tiles">
      ${tiles.map(([name, value, note, page, kind]) => html`
        <a class="card ${kind || ""}" href=${link(String(page))}>
          <span>${name}</span><b>${value}</b><small>${note}</small>
        </a>`)}
    </div>`;
}

/** @param {Pool} pool */
const load = (pool) => html`
  <span class="meter" aria-hidden="true">
    <span style=${{ width: `${(100 * busy(pool)) / (pool.workers.length || 1)}%` }} />
  </span>
  ${busy(pool)} <span class="muted">of ${pool.workers.length}</span>`;

/** @param {Pool[]} pools */
const poolTable = (pools) => table(pools, (pool) => pool.name, [
  { title: "Pool", cell: ({ name }) => html`<a class="name" href=${link("pools", { pool: name })}>${name}</a>` },
  { title: "State", kind: "state", cell: (pool) => html`<${Badge} state=${pool.state} />` },
  { title: "Tubes", kind: "fill extra muted", cell: (pool) => pool.tubes?.join(", ") ?? "–" },
  { title: "Busy", cell: load },
  { title: "Ready", kind: "number", cell: (pool) => html`<${Count} value=${pool.backlog?.ready} />` },
  { title: "Wait", kind: "number extra", cell: (pool) => html`<${Wait} backlog=${pool.backlog} />` },
  { title: "Done", kind: "number extra", cell: (pool) => html`<${Count} value=${pool.counts.done} />` },
  { title: "Failed", kind: "number extra", cell: (pool) => html`<${Failed} pool=${pool} />` },
]);

/** @param {Schedule} schedule */
function lastFiring({ running, error, last }) {
  if (running) return html`<${Badge} state="running" />`;
  if (error) return html`<span class="count bad" title=${plain(error)}>${plain(error)}</span>`;
  return last ? ago(last) : "–";
}

/** @param {Schedule[]} schedules */
const scheduleTable = (schedules) => table(schedules, (schedule) => schedule.name, [
  { title: "Schedule", kind: "name", cell: (schedule) => schedule.name },
  { title: "When", kind: "extra muted", cell: (schedule) => schedule.when },
  { title: "Last", kind: "fill", cell: lastFiring },
  { title: "Next", kind: "number", cell: ({ next }) => next && `in ${duration(Math.round(-secondsSince(next)))}` },
]);

/** @param {PageProps} props */
export function Overview({ status, census, query }) {
  /** @type {Sample[]} */
  const history = usePoll("history", 2, loadSamples).data ?? samples;
  const minutes = spans.find((span) => String(span) === query.get("minutes")) ?? spans[0];
  const counted = !census.data?.queues.every(({ error }) => error);
  return html`
    <${Heading} title="Overview">
      <${Tabs} label="Time shown" tabs=${spans.map((span) => (
        { href: link("", { minutes: span }), current: span === minutes, text: `${span} min` }))} />
    <//>
    ${status.pools.map((pool) => !pool.queue_error && html`<${Trouble} pool=${pool} />`)}
    ${status.differs && html`
      <${Notice} tone="warn" title="Differs from the file:">${plain(status.differs.join(". "))}<//>`}
    <${Tiles} status=${status} tubes=${counted ? census.data?.tubes : undefined} />
    <${Charts} history=${history} minutes=${minutes} />
    ${status.pools.length ? html`<${Card} label="Pools">${poolTable(status.pools)}<//>` : html`<${NoPools} />`}
    ${status.schedules && html`<${Card} label="Schedules">${scheduleTable(status.schedules)}<//>`}`;
}
