import { count, duration, plain } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Icon } from "./icon.js";

/** @import { ComponentChildren as Children } from "preact" */
/** @import { IconName } from "./icon.js" */

/** @type {Record<string, string>} */
const tones = {
  running: "good", busy: "info", starting: "info", ready: "info", reserved: "good", delayed: "other",
  paused: "warn", stopping: "warn", retried: "warn", backoff: "bad", degraded: "bad", buried: "bad", offline: "bad",
  failed: "bad",
};

/** @param {{state: string}} props */
export const Badge = ({ state }) => html`<span class="badge ${tones[state] ?? ""}">${state}</span>`;

/**
 * A number that fades when it is zero.
 * @param {{value?: number, tone?: string, href?: string}} props
 */
export function Count({ value, tone, href }) {
  if (!value) return html`<span class="faint">${value ?? "–"}</span>`;
  return html`<${href ? "a" : "span"} class="count ${tone || ""}" href=${href}>${count(value)}<//>`;
}

/** @param {{backlog?: import("../lib/types.js").Backlog}} props */
export const Wait = ({ backlog }) => (backlog?.ready ? duration(backlog.oldest_seconds) : html`<${Count} />`);

/** @param {{icon?: IconName, tone?: string, label?: string, onClick: () => void, children?: Children}} props */
export const Button = ({ icon, tone, label, onClick, children }) => html`
  <button type="button" class="button ${tone || ""}" aria-label=${label} title=${label} onClick=${onClick}>
    ${icon && html`<${Icon} name=${icon} />`}${children}
  </button>`;

/** @param {{title: Children, about?: Children, children?: Children}} props */
export const Heading = ({ title, about, children }) => html`
  <header class="heading">
    <div><h1>${title}</h1>${about && html`<p>${about}</p>`}</div>
    <div class="actions">${children}</div>
  </header>`;

/** @param {{title?: Children, aside?: Children, label?: string, children: Children}} props */
export const Card = ({ title, aside, label, children }) => html`
  <section class="card" aria-label=${label}>
    ${title && html`<header><h2>${title}</h2>${aside}</header>`}
    ${children}
  </section>`;

/** @param {{icon: IconName, title: string, tone?: string, children: Children}} props */
export const Empty = ({ icon, title, tone, children }) => html`
  <div class="empty ${tone ?? ""}"><${Icon} name=${icon} /><h2>${title}</h2><p>${children}</p></div>`;

/** @param {{tone?: string, title: Children, children?: Children}} props */
export const Notice = ({ tone = "bad", title, children }) => html`
  <div class="notice ${tone}" role=${tone === "bad" ? "alert" : undefined}>
    <${Icon} name="failures" /><div><strong>${title}</strong> ${children}</div>
  </div>`;

/**
 * Text from a job or a worker.
 * @param {{text: string}} props
 */
export const Output = ({ text }) => html`<pre class="output" tabindex="0">${plain(text)}</pre>`;

/** @param {{facts: [string, Children][]}} props */
export const Facts = ({ facts }) => html`
  <dl class="facts">${facts.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;

/**
 * Links of which one is chosen.
 * @param {{label: string, tabs: {href: string, current: boolean, text: Children}[]}} props
 */
export const Tabs = ({ label, tabs }) => html`
  <nav class="tabs" aria-label=${label}>
    ${tabs.map(({ href, current, text }) => html`<a href=${href} aria-current=${current}>${text}</a>`)}
  </nav>`;

/**
 * Shows an answer once it is there, and why it is not.
 * @template T
 * @param {{polled: import("../lib/poll.js").Polled<T>, children: (data: T) => Children}} props
 */
export function Loaded({ polled: { data, error }, children }) {
  // The shell already says so when beanrow itself is gone.
  const said = data !== undefined && (error?.status === 0 || error?.status === 502);
  return html`
    ${error && !said && html`<${Notice} title="Cannot load this.">${plain(error.message)}<//>`}
    ${data === undefined ? !error && html`<p class="loading" role="status">Loading…</p>` : children(data)}`;
}
