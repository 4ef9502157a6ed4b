import { token } from "../lib/api.js";
import { html } from "../lib/html.js";
import { Empty } from "./basics.js";

/** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
function unlock(event) {
  event.preventDefault();
  token.set(String(new FormData(event.currentTarget).get("token")).trim().replace(/.*#token=/, ""));
}

/**
 * Stands in for the whole page until beanrow has answered.
 * @param {{error?: import("../lib/api.js").ApiError}} props
 */
export function Gate({ error }) {
  if (token.value && !error) return html`<p class="loading" role="status">Loading…</p>`;
  if (error && error.status !== 401) {
    return html`
      <main class="gate card">
        <${Empty} icon="failures" tone="bad" title="Cannot reach beanrow">
          ${error.message}. This page keeps trying; <code>beanrow status</code> on the server tells more.
        <//>
      </main>`;
  }
  return html`
    <main class="gate card">
      <${Empty} icon="lock" tone=${error && "bad"}
        title=${error ? "This token is not valid" : "This page needs its token"}>
        Run <code>beanrow dashboard</code> on the server, and open the link that it prints or paste it here.
      <//>
      <form class="actions" onSubmit=${unlock}>
        <input name="token" type="password" aria-label="Link or token" placeholder="Link or token"
          autocomplete="current-password" required autofocus />
        <button class="button solid good">Open</button>
      </form>
    </main>`;
}
