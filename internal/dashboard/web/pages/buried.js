import { count, plain, plural, sum } from "../lib/format.js";
import { html } from "../lib/html.js";
import { usePoll } from "../lib/poll.js";
import { link } from "../lib/route.js";
import { Card, Empty, Heading, Loaded, Notice } from "../parts/basics.js";
import { Evidence } from "../parts/evidence.js";
import { Icon } from "../parts/icon.js";
import { MendAll, MendJob } from "../parts/mend.js";

/** @import { Group, Reasons } from "../lib/types.js" */

/** @param {{group: Group, partial: boolean}} props */
function Reason({ group: { queue, tube, reason, count: jobs, example }, partial }) {
  return html`
    <div class="group">
      <details>
        <summary>
          <${Icon} name="open" /><b class="tally">${count(jobs)}${partial && "+"}</b>
          <span class="summary ${reason ? "" : "muted"}">${plain(reason) || "No reason was recorded"}</span>
        </summary>
        <${Evidence} job=${example} />
        <div class="actions">
          <span class="muted">
            This is <a href=${link("job", { queue, tube, id: example.id })}>job ${example.id}</a>,
            ${" "}after ${plural(example.attempts, "attempt")}
          </span>
          <${MendJob} job=${example} compact />
        </div>
      </details>
      <div class="actions">
        <a class="button" href=${link("tube", { queue, tube, state: "buried", reason })}>List</a>
        <${MendAll} selection=${{ queue, tube, states: ["buried"], reason }} scope=""
          jobs=${partial ? undefined : jobs} />
      </div>
    </div>`;
}

/** @param {Reasons} reasons */
function list({ groups, buried, grouped, queues }) {
  if (groups.length === 0) {
    return queues.some(({ error }) => error) ? null : html`
      <${Card}><${Empty} icon="check" tone="good" title="Nothing is buried">
        A job lands here after its last attempt, and waits for you to kick or delete it. Laravel moves such jobs to
        its own table instead: see <a href=${link("failures")}>Failures</a>.
      <//><//>`;
  }
  const partial = grouped < buried;
  const places = [...new Set(groups.map(({ queue, tube }) => `${queue} ${tube}`))];
  return html`
    ${partial && html`
      <${Notice} tone="info" title="${count(grouped)} of ${plural(buried, "buried job")} are grouped here.">
        Kick and Delete reach all the jobs with a reason, counted or not.
      <//>`}
    ${places.map((place) => {
      const here = groups.filter(({ queue, tube }) => `${queue} ${tube}` === place);
      const [{ queue, tube }] = here;
      return html`
        <${Card} key=${place} label=${tube} title=${html`
          <a class="name" href=${link("tube", { queue, tube, state: "buried" })}>${tube}</a>
          <small>${plural(here.length, "reason")}${queues.length > 1 && ` on ${queue}`}</small>`}
          aside=${html`
            <div class="actions">
              <${MendAll} selection=${{ queue, tube, states: ["buried"] }}
                jobs=${partial ? undefined : sum(here, (group) => group.count)} />
            </div>`}>
          ${here.map((group) => html`<${Reason} key=${group.reason} group=${group} partial=${partial} />`)}
        <//>`;
    })}`;
}

export const Buried = () => html`
  <${Heading} title="Buried" about="Jobs that will not run again until you kick them, by the reason why they failed." />
  <${Loaded} polled=${usePoll("reasons", 5)}>${list}<//>`;
