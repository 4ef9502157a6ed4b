import { useLayoutEffect, useRef } from "preact/hooks";
import { html } from "../lib/html.js";
import { Store } from "../lib/store.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {import("preact").ComponentChildren} text may hold form fields
 * @property {string} verb on the button that agrees
 * @property {boolean} [danger]
 * @property {(fields: FormData) => void} agreed
 */

const asked = new Store(/** @type {Question | null} */ (null));

/** @param {Question} question */
export const confirm = (question) => asked.set(question);

/** Shows the question. Cancel comes first and so has the focus: a stray Enter destroys nothing. */
export function Dialog() {
  const question = asked.use();
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => dialog.current?.showModal(), [question]);
  if (!question) return null;

  const close = () => dialog.current?.close();
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  const submit = (event) => {
    event.preventDefault();
    close();
    question.agreed(new FormData(event.currentTarget));
  };
  return html`
    <dialog ref=${dialog} aria-labelledby="question" onClose=${() => dialog.current?.open || asked.set(null)}>
      <form onSubmit=${submit}>
        <h2 id="question">${question.title}</h2>
        <div class="text">${question.text}</div>
        <div class="actions">
          <button type="button" class="button" onClick=${close}>Cancel</button>
          <button class="button solid ${question.danger ? "bad" : "good"}">${question.verb}</button>
        </div>
      </form>
    </dialog>`;
}
