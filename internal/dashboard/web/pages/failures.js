import { withQuery } from "../lib/api.js";
import { ago, duration, plain } from "../lib/format.js";
import { html } from "../lib/html.js";
import { usePoll } from "../lib/poll.js";
import { link } from "../lib/route.js";
import { Badge, Card, Empty, Heading, Loaded, Output, Tabs } from "../parts/basics.js";
import { Icon } from "../parts/icon.js";

/** @import { Failure, PageProps } from "../lib/types.js" */

const limit = 200;

/** @param {{failure: Failure}} props */
function Run({ failure }) {
  const { at, pool, tube, id, attempt, reason, fate, stderr, retry_command: retry } = failure;
  const facts = [
    `attempt ${attempt}`,
    failure.exit_code !== undefined && `exit code ${failure.exit_code}`,
    failure.signal && `signal ${failure.signal}`,
    failure.retry_in_seconds && `retry after ${duration(failure.retry_in_seconds)}`,
  ];
  return html`
    <div class="group">
      <details>
        <summary>
          <${Icon} name="open" /><span class="fate"><${Badge} state=${fate} /></span>
          <span class="summary">${failure.class && html`<b>${plain(failure.class)}</b>${" "}`}${plain(reason)}</span>
          <span class="muted when">${tube} · <time title=${at}>${ago(at)}</time></span>
        </summary>
        <div class="evidence">
          ${stderr && html`<div><h3>Stderr</h3><${Output} text=${stderr} /></div>`}
          ${retry && html`<div class="command"><h3>To run it again</h3><${Output} text=${retry} /></div>`}
        </div>
        <p class="actions"><span class="muted">
          ${retry ? `Job ${id}` : html`<a href=${link("job", { pool, tube, id })}>Job ${id}</a>`}
          ${` in pool ${pool} · ${facts.filter(Boolean).join(" · ")} · `}
          <a href=${link("log", { pool, job: id })}>its log</a>
        </span></p>
      </details>
    </div>`;
}

/** @param {Failure[]} failures */
const list = (failures) => html`
  <${Card} label="Failures">
    ${failures.map((failure) => html`<${Run} key="${failure.at} ${failure.id}" failure=${failure} />`)}
    ${failures.length === limit && html`<footer>These are the latest ${limit}.</footer>`}
    ${failures.length === 0 && html`
      <${Empty} icon="check" tone="good" title="No failures">None has been seen since beanrow started.<//>`}
  <//>`;

/** @param {PageProps} props */
export function Failures({ query }) {
  const [pool, final] = [query.get("pool") ?? undefined, query.get("final") ?? undefined];
  return html`
    <${Heading} title=${pool ? html`<a href=${link("failures")}>Failures</a> / ${pool}` : "Failures"}
      about="The latest runs that went wrong, and what became of their jobs.">
      <${Tabs} label="Failures shown" tabs=${[
        { href: link("failures", { pool }), current: !final, text: "All runs" },
        { href: link("failures", { pool, final: "true" }), current: Boolean(final), text: "Last attempts" },
      ]} />
    <//>
    <${Loaded} polled=${usePoll(withQuery("failures", { pool, final, limit }), 5)}>${list}<//>`;
}
