import { useLayoutEffect, useRef } from "preact/hooks";
import { withQuery } from "../lib/api.js";
import { count, duration, plain, short, size } from "../lib/format.js";
import { html } from "../lib/html.js";
import { usePoll } from "../lib/poll.js";
import { link } from "../lib/route.js";
import { Card, Empty, Heading, Loaded, Notice, Tabs } from "../parts/basics.js";
import { MendAll, MendJob } from "../parts/mend.js";
import { table } from "../parts/table.js";

/** @import { Job, JobState, PageProps, Progress } from "../lib/types.js" */
/** @typedef {{queue: string, tube: string, state: JobState, grep?: string, reason?: string}} Filter */

/** @type {JobState[]} */
const states = ["ready", "delayed", "reserved", "buried"];
const pageSize = 50;

/** @param {Job} job */
const preview = ({ id, queue, tube, body, size: bytes, reason }) => html`
  <a class="mono preview" tabindex="-1" href=${link("job", { queue, tube, id })}>
    ${body ? plain(body) : html`<span class="muted">${bytes ? `${size(bytes)} of binary data` : "(empty)"}</span>`}
  </a>
  ${reason && html`<div class="why">${plain(reason)}</div>`}`;

/**
 * @param {Filter} filter
 * @param {number} offset
 * @param {Progress & {jobs: Job[]}} page
 */
function list(filter, offset, { jobs, total, more }) {
  const { queue, tube, state, grep, reason } = filter;
  const filtered = grep !== undefined || reason !== undefined;
  if (jobs.length === 0) {
    const title = `No ${offset ? "more " : ""}${state} jobs${filtered ? " match" : ""}`;
    return html`
      <${Card}><${Empty} icon=${filtered ? "search" : "check"} title=${title}>
        ${filtered || offset
          ? html`<a href=${link("tube", { queue, tube, state })}>Show all ${state} jobs from the start</a>`
          : "This list keeps itself up to date."}
      <//><//>`;
  }
  /**
   * @param {string} text
   * @param {number} to
   */
  const turn = (text, to) => html`<a class="button" href=${link("tube", { ...filter, offset: to })}>${text}</a>`;
  return html`
    <${Card} label="Jobs">
      ${table(jobs, (job) => job.id, [
        {
          title: "Id", kind: "id",
          cell: ({ id }) => html`<a class="mono" title=${id} href=${link("job", { queue, tube, id })}>${id}</a>`,
        },
        { title: "Body", kind: "fill", cell: preview },
        { title: "Priority", kind: "number extra", cell: (job) => job.priority },
        { title: "Attempts", kind: "number extra", cell: (job) => job.attempts },
        state === "delayed"
          ? { title: "Due in", kind: "number", cell: (job) => duration(job.delay_seconds ?? 0) }
          : { title: "Age", kind: "number extra", cell: (job) => duration(job.age_seconds) },
        { title: "Actions", kind: "buttons", cell: (job) => html`<${MendJob} job=${job} compact />` },
      ])}
      <footer>
        ${count(offset + 1)}–${count(offset + jobs.length)} ${filtered ? "of the matches among" : "of"} ${count(total)}
        <div class="actions">
          ${offset > 0 && turn("Previous", Math.max(offset - pageSize, 0))}${more && turn("Next", offset + pageSize)}
        </div>
      </footer>
    <//>`;
}

/** @param {PageProps} props */
export function TubePage({ census, query }) {
  const [queue, tube] = [query.get("queue") ?? "", query.get("tube") ?? ""];
  const state = states.find((name) => name === query.get("state")) ?? "ready";
  const [grep, reason] = [query.get("grep") || undefined, query.get("reason") ?? undefined];
  const offset = Number(query.get("offset"));
  const filter = { queue, tube, state, grep, reason };
  const page = usePoll(withQuery("jobs", { ...filter, offset, limit: pageSize, max_body: 300 }), 5);
  const counts = census.data?.tubes.find((row) => row.tube === tube && row.queue === queue);

  const field = useRef(/** @type {HTMLInputElement | null} */ (null));
  useLayoutEffect(() => {
    if (field.current) field.current.value = grep ?? ""; // only when the route changes, not at each poll
  }, [grep]);
  /** @param {SubmitEvent} event */
  const search = (event) => {
    event.preventDefault();
    location.hash = link("tube", { ...filter, grep: field.current?.value });
  };
  return html`
    <${Heading} title=${html`<a href=${link("tubes")}>Tubes</a> / ${tube}`}
      about=${counts && `On ${queue}. Worked by ${counts.pools.join(", ") || "no pool here"}.`}>
      ${page.data?.jobs.length > 0 && html`
        <${MendAll} selection=${{ queue, tube, states: [state], grep, reason }}
          ...${grep || reason !== undefined ? { scope: "matches" } : { jobs: page.data.total }} />`}
    <//>
    <div class="toolbar">
      <${Tabs} label="State" tabs=${states.map((name) => ({
        href: link("tube", { queue, tube, state: name, grep }),
        current: name === state,
        text: html`<span class="title">${name}</span> <small>${counts && short(counts[name])}</small>`,
      }))} />
      <form role="search" onSubmit=${search}>
        <input name="grep" type="search" ref=${field} aria-label="Search the jobs"
          placeholder="Search bodies, reasons and stderr" />
      </form>
    </div>
    ${reason !== undefined && html`
      <${Notice} tone="info" title="Only this reason:">
        ${plain(reason || "(none)")} · <a href=${link("tube", { ...filter, reason: undefined })}>show all</a>
      <//>`}
    <${Loaded} polled=${page}>${(/** @type {Progress & {jobs: Job[]}} */ data) => list(filter, offset, data)}<//>`;
}
