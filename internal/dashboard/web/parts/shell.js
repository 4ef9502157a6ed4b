import { useLayoutEffect, useRef } from "preact/hooks";
import { duration, secondsSince, short } from "../lib/format.js";
import { html } from "../lib/html.js";
import { link } from "../lib/route.js";
import { Store } from "../lib/store.js";
import { Badge, Button } from "./basics.js";
import { Icon } from "./icon.js";

/** @import { Status } from "../lib/types.js" */

const themes = ["auto", "light", "dark"];
const themeKey = "beanrow theme";

export const theme = new Store(localStorage.getItem(themeKey) ?? "auto");
document.documentElement.dataset.theme = theme.value;

function nextTheme() {
  const next = themes[(themes.indexOf(theme.value) + 1) % themes.length];
  document.documentElement.dataset.theme = next;
  localStorage.setItem(themeKey, next);
  theme.set(next);
}

/**
 * @param {object} props
 * @param {Status} props.status
 * @param {boolean} props.offline
 * @param {{page: string, title: string, current: boolean, alarm?: number}[]} props.menu
 * @param {string} props.view changes when the reader has gone to another page
 * @param {import("preact").ComponentChildren} props.children
 */
export function Shell({ status, offline, menu, view, children }) {
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const seen = useRef(view);
  useLayoutEffect(() => {
    if (seen.current === view) return;
    seen.current = view;
    main.current?.focus({ preventScroll: true }); // Tab and a screen reader go on from the new page
    scrollTo(0, 0);
  }, [view]);

  return html`
    <div class="shell ${offline ? "offline" : ""}">
      <button class="button skip" onClick=${() => main.current?.focus()}>Skip to the content</button>
      <aside>
        <a class="brand" href=${link("")}><img src="icon.svg" alt="" width="28" height="28" />beanrow</a>
        <div class="instance"><b>${status.name}</b><${Badge} state=${offline ? "offline" : status.state} /></div>
        <nav class="menu" aria-label="Pages">
          ${menu.map(({ page, title, current, alarm }, index) => html`
            <a href=${link(page)} aria-current=${current && "page"} aria-keyshortcuts=${index + 1}
              title="Key: ${index + 1}">
              <${Icon} name=${page || "overview"} />${title}
              ${alarm ? html`<span class="alarm">${short(alarm)}</span>` : null}
            </a>`)}
        </nav>
        <footer>
          <p>
            ${!offline && html`Up ${duration(Math.round(secondsSince(status.started)))} · pid ${status.pid}`}
            <span title=${status.version}>${status.version}</span>
          </p>
          <${Button} icon="theme" tone="quiet" label="Theme: ${theme.value}" onClick=${nextTheme} />
        </footer>
      </aside>
      <main ref=${main} tabindex="-1">${children}</main>
    </div>`;
}
