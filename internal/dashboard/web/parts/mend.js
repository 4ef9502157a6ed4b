import { count, plain, plural } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Button, Output } from "./basics.js";
import { confirm } from "./dialog.js";
import { perform } from "./tasks.js";

/** @import { Job, Progress, Selection } from "../lib/types.js" */

/**
 * @param {string} title
 * @param {"kick" | "delete" | "purge"} operation
 * @param {Selection & {ids?: string[]}} selection
 */
const mend = (title, operation, selection) => perform(title, `jobs/${operation}`, selection, (event) => {
  /** @type {Progress} */
  const { count: mended, scanned, total, skipped } = event.progress;
  if (skipped) throw new Error(skipped[0].reason);
  return event.done
    ? `${operation === "kick" ? "Kicked" : "Deleted"} ${plural(mended, "job")}`
    : `Looked at ${count(scanned)} of ${plural(total, "job")}`;
});

/**
 * A kick asks too: it sends mail or charges a card, and in a live list the rows move under the pointer.
 * @type {{verb: string, icon: "kick" | "delete", states: string[], effect: string, danger?: boolean}[]}
 */
const mendings = [
  { verb: "Kick", icon: "kick", states: ["buried", "delayed"], effect: "will be ready at once, with fresh attempts." },
  {
    verb: "Delete", icon: "delete", states: ["ready", "delayed", "buried"], danger: true,
    effect: "will never run. This cannot be undone.",
  },
];

/** @param {string} state */
const possible = (state) => mendings.filter(({ states }) => states.includes(state));

/**
 * The buttons for one job.
 * @param {{job: Job, compact?: boolean, after?: () => void}} props
 */
export const MendJob = ({ job: { id, queue, tube, state }, compact, after }) =>
  possible(state).map(({ verb, icon, effect, danger }) => {
    const title = `${verb} job ${id}`;
    const agreed = async () => {
      if (await mend(title, icon, { queue, tube, ids: [id] })) after?.();
    };
    const ask = () => confirm({ title: `${title}?`, text: `This job in ${tube} ${effect}`, verb, danger, agreed });
    return compact
      ? html`<${Button} icon=${icon} tone="quiet" label=${title} onClick=${ask} />`
      : html`<${Button} icon=${icon} tone=${danger && "bad"} onClick=${ask}>${verb}<//>`;
  });

/**
 * The buttons for all the jobs of a selection, which has one state.
 * @param {{selection: Selection, scope?: string, jobs?: number}} props jobs is how many they are, where that is known
 */
export function MendAll({ selection, scope = "all", jobs }) {
  const { tube, states: [state] = [], grep, reason } = selection;
  const condition = [grep && `contains “${plain(grep)}”`, reason !== undefined && "has this reason"].filter(Boolean);
  return possible(state).map(({ verb, icon, effect, danger }) => {
    const ask = () => confirm({
      title: `${verb} ${condition.length ? "these" : "all"} ${state} jobs in ${tube}?`,
      text: html`
        ${jobs !== undefined && html`<b>${plural(jobs, "job")}</b> at the last count.${" "}`}
        Each job ${condition.length > 0 && `that ${condition.join(" and ")} `}${effect}
        ${reason !== undefined && html`<${Output} text=${reason || "(none)"} />`}`,
      verb,
      danger,
      agreed: () => mend(`${verb} jobs in ${tube}`, danger ? "purge" : "kick", selection),
    });
    return html`<${Button} icon=${icon} tone=${danger && "bad"} onClick=${ask}>${verb} ${scope}<//>`;
  });
}
