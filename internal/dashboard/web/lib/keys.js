import { link } from "./route.js";

/**
 * A digit goes to that page of the menu, and "/" to the page's search field.
 * @param {string[]} pages
 */
export function obeyKeys(pages) {
  addEventListener("keydown", (event) => {
    const busy = event.target instanceof Element && event.target.closest("input, select, dialog");
    if (busy || event.ctrlKey || event.metaKey || event.altKey) return;
    const page = pages[Number(event.key) - 1];
    const field = document.querySelector("input[type=search]");
    if (page !== undefined) location.hash = link(page);
    if (event.key === "/" && field instanceof HTMLElement) {
      event.preventDefault();
      field.focus();
    }
  });
}
