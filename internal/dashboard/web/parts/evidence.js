import { hexDump, indent, size } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Output } from "./basics.js";

/** @import { Job } from "../lib/types.js" */

/** @param {Job} job */
const bodyText = ({ body, body_base64: binary = "" }) => (body === undefined ? hexDump(binary) : indent(body));

/**
 * A job's body, beside what its last failed run wrote.
 * @param {{job: Job}} props
 */
export const Evidence = ({ job }) => html`
  <div class="evidence">
    <div>
      <h3>Body <small>
        ${size(job.size)}${job.body_base64 && ", binary"}${job.truncated && ", of which this is the start"}
      </small></h3>
      <${Output} text=${bodyText(job) || "(empty)"} />
    </div>
    ${job.stderr && html`<div><h3>Stderr <small>of its last run</small></h3><${Output} text=${job.stderr} /></div>`}
  </div>`;
