import { ago, count, duration, plain, size, sum } from "../lib/format.js";
import { html } from "../lib/html.js";
import { link } from "../lib/route.js";
import { Badge, Button, Card, Count, Empty, Facts, Heading, Notice, Output, Wait } from "../parts/basics.js";
import { confirm } from "../parts/dialog.js";
import { table } from "../parts/table.js";
import { perform } from "../parts/tasks.js";

/** @import { PageProps, Pool, Worker } from "../lib/types.js" */

/**
 * @param {string} verb
 * @param {Pool | null} pool null for all
 * @param {object} [more]
 */
const command = (verb, pool, more) =>
  perform(`${verb} ${pool?.name ?? "all pools"}`, `commands/${verb.toLowerCase()}`,
    { pools: pool ? [pool.name] : [], ...more }, (event) => event.text);

/** @param {Pool | null} pool */
const restart = (pool) => confirm({
  title: `Restart ${pool?.name ?? "all pools"}?`,
  text: pool?.mode === "daemon"
    ? "Its programs get their stop signal, and are started again."
    : "New workers take over, and running jobs finish first. If the new code does not boot, the old workers stay.",
  verb: "Restart",
  agreed: () => command("Restart", pool),
});

/** @param {Pool} pool */
const stop = (pool) => confirm({
  title: `Stop ${pool.name}?`,
  text: "Its workers end after their running jobs. Nothing runs in it until it is started again.",
  verb: "Stop",
  danger: true,
  agreed: () => command("Stop", pool),
});

/** @param {Pool} pool */
const scale = (pool) => confirm({
  title: `Scale ${pool.name}`,
  text: html`
    <label>Workers <input name="workers" type="number" min="0" placeholder="auto" defaultValue=${pool.workers.length}
      onFocus=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => event.currentTarget.select()} /></label>
    Idle workers retire first. Leave it empty to follow <code>numprocs</code> in the file again.`,
  verb: "Scale",
  agreed: (fields) => command("Scale", pool, fields.get("workers") ? { workers: Number(fields.get("workers")) } : {}),
});

/** @param {{pool: Pool}} props */
function Controls({ pool }) {
  if (pool.state === "stopped" || pool.state === "exited") {
    return html`<div class="actions"><${Button} icon="play" onClick=${() => command("Start", pool)}>Start<//></div>`;
  }
  const [verb, icon] = pool.state === "paused" || pool.paused ? ["Resume", "play"] : ["Pause", "pause"];
  return html`
    <div class="actions">
      ${pool.mode !== "daemon" && html`<${Button} icon=${icon} onClick=${() => command(verb, pool)}>${verb}<//>`}
      <${Button} icon="scale" onClick=${() => scale(pool)}>Scale<//>
      <${Button} icon="restart" onClick=${() => restart(pool)}>Restart<//>
      <${Button} icon="stop" onClick=${() => stop(pool)}>Stop<//>
    </div>`;
}

/** @param {Pool} pool */
export const busy = (pool) => pool.workers.filter(({ state }) => state === "busy" || state === "running").length;

/** @param {Pool} pool */
export const failed = (pool) => pool.counts.retried + pool.counts.buried;

/** @param {{pool: Pool}} props */
export const Failed = ({ pool }) =>
  html`<${Count} value=${failed(pool)} tone="bad" href=${link("failures", { pool: pool.name })} />`;

/** @param {{pool: Pool}} props */
export const Trouble = ({ pool }) => pool.reason && html`
  <${Notice} tone=${pool.state === "degraded" ? "bad" : "warn"} title="${pool.name} is ${pool.state}:">
    ${plain(pool.reason)}${pool.output?.trim() && html`<${Output} text=${pool.output.trim()} />`}
  <//>`;

/**
 * @param {Pool} pool
 * @param {Worker} worker
 */
function activity(pool, { job, last_exit: exit }) {
  if (job) {
    return html`${job.class && `${plain(job.class)} `}
      <a class="mono" href=${link("job", { pool: pool.name, id: job.id })}>${job.id}</a>
      <span class="muted"> for ${duration(job.running_seconds)}</span>`;
  }
  return exit && html`
    <span class="muted" title=${plain(exit.output ?? "")}>last exit: ${exit.exit}, ${ago(exit.at)}</span>`;
}

/** @param {{pool: Pool}} props */
function PoolCard({ pool }) {
  const { backlog, counts, numprocs: { min, max }, workers } = pool;
  const facts = [["Workers", html`${workers.length} <small>of ${min === max ? max : `${min}–${max}`}</small>`]];
  if (pool.tubes) {
    facts.push(["Ready", html`<${Count} value=${backlog?.ready} />`]);
    facts.push(["Wait", html`<${Wait} backlog=${backlog} />`]);
  }
  if (pool.mode !== "daemon") {
    facts.push(["Done", count(counts.done)], ["Failed", html`<${Failed} pool=${pool} />`]);
  }
  facts.push(["Restarts", count(sum(Object.values(counts.restarts ?? {}), Number))]);
  facts.push(["Memory", size(sum(workers, (w) => w.rss))]);
  return html`
    <${Card} label=${pool.name} title=${html`${pool.name} <${Badge} state=${pool.state} />`}
      aside=${html`<${Controls} pool=${pool} />`}>
      <p class="about">
        ${pool.mode} · generation ${pool.generation}${pool.tubes && ` · ${pool.tubes.join(", ")} on ${pool.queue}`}
        ${" · "}<a href=${link("log", { pool: pool.name })}>log</a>
      </p>
      <${Trouble} pool=${pool} />
      ${pool.differs && html`<${Notice} tone="warn" title="Differs from the file:">${pool.differs.join(". ")}<//>`}
      <${Facts} facts=${facts} />
      ${workers.length > 0 && table(workers, (worker) => worker.slot, [
        { title: "Slot", cell: (worker) => worker.slot },
        { title: "State", kind: "state", cell: (worker) => html`<${Badge} state=${worker.state} />` },
        { title: "Job", kind: "fill", cell: (worker) => activity(pool, worker) },
        { title: "Pid", kind: "number extra", cell: (worker) => worker.pid || "–" },
        { title: "Jobs", kind: "number extra", cell: (worker) => html`<${Count} value=${worker.jobs} />` },
        { title: "Uptime", kind: "number extra", cell: ({ uptime_seconds: up }) => (up ? duration(up) : "–") },
        { title: "Memory", kind: "number", cell: (worker) => (worker.rss ? size(worker.rss) : "–") },
      ])}
    <//>`;
}

/** @param {{name?: string | null}} props */
export const NoPools = ({ name }) => html`
  <${Card}><${Empty} icon="pools" title=${name ? "There is no such pool" : "No pools"}>
    Add one under <code>pools</code> in workers.yaml, and run <code>beanrow reload</code>.
  <//><//>`;

/** @param {PageProps} props */
export function Pools({ status, query }) {
  const name = query.get("pool");
  const pools = status.pools.filter((pool) => !name || pool.name === name);
  return html`
    <${Heading} title=${name ? html`<a href=${link("pools")}>Pools</a> / ${name}` : "Pools"}
      about="Each pool’s workers, and the jobs that they are running.">
      ${pools.length > 1 && html`<${Button} icon="restart" onClick=${() => restart(null)}>Restart all<//>`}
    <//>
    ${pools.map((pool) => html`<${PoolCard} key=${pool.name} pool=${pool} />`)}
    ${pools.length === 0 && html`<${NoPools} name=${name} />`}`;
}
