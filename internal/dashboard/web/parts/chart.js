import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { clock } from "../lib/format.js";
import { html } from "../lib/html.js";

/**
 * @typedef {object} ChartProps
 * @property {string} title
 * @property {string} unit
 * @property {number[]} times in seconds
 * @property {number} span how many seconds to show
 * @property {{name: string, tone: string, values: (number | null)[]}[]} series
 * @property {(value: number) => string} format
 * @property {number[]} [steps] between two lines of the grid
 */

const wholeSteps = Array.from({ length: 30 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));

/**
 * The canvas takes its colours from the elements around it each time it draws, and so follows the theme.
 * @param {HTMLElement} box
 * @param {ChartProps} props
 * @param {(index: number | null) => void} point
 * @returns {uPlot.Options}
 */
function options(box, { series, format, steps = wholeSteps }, point) {
  const style = getComputedStyle(box);
  const keys = box.parentElement?.querySelectorAll(".key") ?? [];
  const axis = { stroke: () => style.color, font: `11px ${style.fontFamily}`, ticks: { show: false } };
  return {
    width: box.clientWidth,
    height: box.clientHeight,
    padding: [10, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { size: 7 } },
    hooks: { setCursor: [(plot) => point(plot.cursor.idx ?? null)] },
    scales: { y: { range: (_plot, _least, most) => [0, Math.max((most ?? 0) * 1.1, 2)] } },
    axes: [
      {
        ...axis, size: 26, space: 64, grid: { show: false }, incrs: [60, 120, 300, 600, 900, 1800],
        values: (_, times) => times.map((time) => clock(time * 1000).slice(0, -3)),
      },
      {
        ...axis, size: 56, space: 32, incrs: steps, grid: { stroke: () => style.borderTopColor, width: 1 },
        values: (_, values) => values.map(format),
      },
    ],
    series: [{}, ...series.map((_, index) => {
      const colour = () => getComputedStyle(keys[index]).color;
      return { stroke: colour, fill: () => colour().replace(")", ", 0.09)"), width: 1.75, points: { show: false } };
    })],
  };
}

/** @param {ChartProps} props */
export function Chart(props) {
  const { title, unit, times, span, series, format } = props;
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const plot = useRef(/** @type {uPlot | null} */ (null));
  const [pointed, point] = useState(/** @type {number | null} */ (null));
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (box.current);
    const made = new uPlot(options(element, props, point), [[], ...series.map(() => [])], element);
    const observer = new ResizeObserver(([{ contentRect }]) => made.setSize(contentRect));
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, []);
  useLayoutEffect(() => {
    const end = times.at(-1) ?? Date.now() / 1000;
    plot.current?.setData([times, ...series.map(({ values }) => values)], false);
    // A young history is stretched over the chart, down to a minute.
    plot.current?.setScale("x", { min: Math.max(end - span, Math.min(times[0] ?? end, end - 60)), max: end });
  }, [series]);

  const index = pointed ?? times.length - 1;
  return html`
    <figure class="card chart">
      <figcaption>
        <h2>${title} <small>${pointed !== null && times[index] ? `at ${clock(times[index] * 1000)}` : unit}</small></h2>
        <ul>
          ${series.map(({ name, tone, values: { [index]: value } }) => html`
            <li><span class="key ${tone}" />${name} <b>${typeof value === "number" ? format(value) : "–"}</b></li>`)}
        </ul>
      </figcaption>
      <div class="plot" ref=${box} role="img" aria-label="${title} over the last ${span / 60} minutes" />
    </figure>`;
}
