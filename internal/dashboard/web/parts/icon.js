import { html } from "../lib/html.js";

const paths = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  pools: "M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01",
  tubes: "M3 8l9-4.5L21 8l-9 4.5zM3 12l9 4.5 9-4.5M3 16l9 4.5 9-4.5",
  buried: "M3 4h18v4H3zM5 8v12h14V8M10 12h4",
  failures: "M12 4L2.5 20h19zM12 10v4M12 17h.01",
  log: "M4 6l6 6-6 6M13 18h7",
  pause: "M9 5v14M15 5v14",
  play: "M7 5v14l12-7z",
  stop: "M6 6h12v12H6z",
  restart: "M20 12a8 8 0 1 1-2.4-5.7L20 8.5M20 3.5v5h-5",
  scale: "M8 9l4-4 4 4M8 15l4 4 4-4",
  kick: "M9 5L4 10l5 5M4 10h11a5 5 0 0 1 0 10h-3",
  delete: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  check: "M5 12.5l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  theme: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16v16M12 8h6M12 12h8M12 16h6",
  open: "M9 6l6 6-6 6",
};

/** @typedef {keyof typeof paths} IconName */

/** @param {{name: IconName}} props */
export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${paths[name]} /></svg>`;
