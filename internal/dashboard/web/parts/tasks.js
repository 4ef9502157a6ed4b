import { stream } from "../lib/api.js";
import { plain } from "../lib/format.js";
import { html } from "../lib/html.js";
import { refresh } from "../lib/poll.js";
import { Store } from "../lib/store.js";
import { Button } from "./basics.js";
import { Icon } from "./icon.js";

/** @typedef {{title: string, text: string, tone: "busy" | "good" | "bad"}} Task */

const tasks = new Store(/** @type {Task[]} */ ([]));

/** @param {Task} task */
const dismiss = (task) => tasks.set(tasks.value.filter((other) => other !== task));

/**
 * Runs a command and shows its progress. A failure stays until it is dismissed.
 * @param {string} title
 * @param {string} path
 * @param {object} request
 * @param {(event: any) => string | undefined} describe turns a line of the answer into progress
 * @returns {Promise<boolean>} whether it succeeded
 */
export async function perform(title, path, request, describe) {
  /** @type {Task} */
  const task = { title, text: "", tone: "busy" };
  tasks.set([...tasks.value, task]);
  /** @param {Partial<Task>} change */
  const update = (change) => {
    Object.assign(task, change);
    tasks.set([...tasks.value]);
  };
  try {
    for await (const events of stream(path, request)) {
      for (const event of events) {
        if (event.error) throw new Error(event.error.message);
        update({ text: describe(event) ?? task.text, tone: event.done ? "good" : "busy" });
      }
    }
    if (task.tone === "busy") throw new Error("beanrow went away before this had finished");
    setTimeout(() => dismiss(task), 5000);
  } catch (error) {
    update({ title: `${title} failed`, text: /** @type {Error} */ (error).message, tone: "bad" });
  }
  refresh();
  return task.tone === "good";
}

export const Tasks = () => html`
  <div class="tasks" aria-live="polite">
    ${tasks.use().map((task) => html`
      <div key=${task} class="task ${task.tone}">
        <${Icon} name=${{ busy: "restart", good: "check", bad: "failures" }[task.tone]} />
        <div><strong>${task.title}</strong><p>${plain(task.text)}</p></div>
        <${Button} icon="close" tone="quiet" label="Dismiss" onClick=${() => dismiss(task)} />
      </div>`)}
  </div>`;
