import { withQuery } from "../lib/api.js";
import { count, duration, plain } from "../lib/format.js";
import { html } from "../lib/html.js";
import { usePoll } from "../lib/poll.js";
import { link } from "../lib/route.js";
import { Badge, Card, Empty, Facts, Heading, Loaded, Notice } from "../parts/basics.js";
import { Evidence } from "../parts/evidence.js";
import { MendJob } from "../parts/mend.js";

/** @import { Job, PageProps } from "../lib/types.js" */

const maxBody = 256 * 1024;

/** @param {Job} job */
const details = (job) => html`
  ${job.reason && html`<${Notice} title="Its last run failed:">${plain(job.reason)}<//>`}
  <${Card} label="Job">
    <${Facts} facts=${[
      ["State", html`<${Badge} state=${job.state} />`],
      ["Attempts", count(job.attempts)],
      ["Age", duration(job.age_seconds)],
      ["Priority", job.priority],
      job.delay_seconds && ["Due in", duration(job.delay_seconds)],
      job.ttr_seconds && ["TTR", duration(job.ttr_seconds)],
    ].filter(Boolean)} />
    <${Evidence} job=${job} />
  <//>`;

/** @param {PageProps} props */
export function JobPage({ query }) {
  const [queue, pool, named, id] = ["queue", "pool", "tube", "id"].map((name) => query.get(name) ?? undefined);
  /** @type {import("../lib/poll.js").Polled<Job>} */
  const polled = usePoll(withQuery("job", { queue, pool, tube: named, id, max_body: maxBody }), 5);
  const gone = polled.error?.status === 404;
  const job = gone ? undefined : polled.data;
  const tube = polled.data?.tube ?? named;
  const back = link("tube", { queue: polled.data?.queue ?? queue, tube, state: job?.state });
  return html`
    <${Heading} title=${html`
      <a href=${link("tubes")}>Tubes</a> / ${tube && html`<a href=${back}>${tube}</a> / `}job ${id}`}>
      <a class="button" href=${link("log", { pool, job: id })}>Its log</a>
      ${job && html`<${MendJob} job=${job} after=${() => location.replace(back)} />`}
    <//>
    ${gone
      ? html`
        <${Card}><${Empty} icon="check" title="This job is gone">
          It has been done, deleted, or put again under a new id.
        <//><//>`
      : html`<${Loaded} polled=${polled}>${details}<//>`}`;
}
