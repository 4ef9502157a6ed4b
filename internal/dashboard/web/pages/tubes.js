import { useState } from "preact/hooks";
import { count, short } from "../lib/format.js";
import { html } from "../lib/html.js";
import { link } from "../lib/route.js";
import { Card, Count, Empty, Heading, Loaded, Wait } from "../parts/basics.js";
import { table } from "../parts/table.js";

/** @import { Census, JobState, PageProps, Tube } from "../lib/types.js" */
/** @import { Column } from "../parts/table.js" */

const maxRows = 200;

/**
 * @param {string} title
 * @param {JobState} state
 * @param {string} [kind]
 * @returns {Column<Tube>}
 */
const stateColumn = (title, state, kind = "") => ({
  title,
  kind: `number ${kind}`,
  cell: ({ queue, tube, [state]: value }) =>
    html`<${Count} value=${value} tone=${state === "buried" && "bad"} href=${link("tube", { queue, tube, state })} />`,
});

/**
 * @param {Census} census
 * @param {string} search
 */
function list({ tubes, queues }, search) {
  const found = tubes.filter(({ tube }) => tube.toLowerCase().includes(search.toLowerCase()));
  if (found.length === 0 && queues.some(({ error }) => error)) return null; // the shell says why
  if (found.length === 0) {
    return html`
      <${Card}><${Empty} icon="tubes" title=${search ? "No tube matches" : "No tubes yet"}>
        A tube appears with its first job: try <code>beanrow put TUBE BODY</code>.
      <//><//>`;
  }
  return html`
    <${Card} label="Tubes">
      ${table(found.slice(0, maxRows), ({ queue, tube }) => `${queue} ${tube}`, [
        {
          title: "Tube", kind: "fill",
          cell: ({ queue, tube }) => html`
            <a class="name" href=${link("tube", { queue, tube })}>${tube}</a>
            ${queues.length > 1 && html`<span class="muted"> on ${queue}</span>`}`,
        },
        {
          title: "Pools", kind: "extra muted",
          cell: ({ pools }) => pools.join(", ") || html`<span class="badge warn">no pool</span>`,
        },
        stateColumn("Ready", "ready"),
        stateColumn("Delayed", "delayed", "extra"),
        stateColumn("Reserved", "reserved", "extra"),
        stateColumn("Buried", "buried"),
        { title: "Wait", kind: "number", cell: (tube) => html`<${Wait} backlog=${tube} />` },
        {
          title: "Jobs a minute", kind: "number extra",
          cell: ({ per_second: rate }) => (rate ? short(Math.ceil(rate * 60)) : html`<${Count} />`),
        },
      ])}
      ${found.length > maxRows && html`
        <footer>The first ${maxRows} of ${count(found.length)}. Filter to find the others.</footer>`}
    <//>`;
}

/** @param {PageProps} props */
export function Tubes({ census }) {
  const [search, setSearch] = useState("");
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  const open = (event) => {
    event.preventDefault();
    location.hash = link("job", { id: String(new FormData(event.currentTarget).get("job")).trim() });
  };
  return html`
    <${Heading} title="Tubes" about="Where jobs wait. Looking at them reserves none.">
      <input type="search" aria-label="Filter the tubes" placeholder="Filter"
        onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => setSearch(event.currentTarget.value)} />
      <form onSubmit=${open}><input name="job" aria-label="Open a job by its id" placeholder="Job id" required /></form>
    <//>
    <${Loaded} polled=${census}>${(/** @type {Census} */ data) => list(data, search)}<//>`;
}
