import { html } from "../lib/html.js";

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => import("preact").ComponentChildren} cell
 * @property {string} [kind] classes: "number" is right-aligned, "fill" takes the spare width and is cut to it,
 *   "extra" is left out on a phone, and "buttons" has no visible title
 */

/**
 * A function rather than a component, so that the type checker can match the columns to the rows.
 * @template T
 * @param {T[]} rows
 * @param {(row: T) => string | number} key
 * @param {Column<T>[]} columns
 */
export const table = (rows, key, columns) => html`
  <div class="table">
    <table>
      <thead><tr>${columns.map(({ title, kind }) => html`<th class=${kind}><span>${title}</span></th>`)}</tr></thead>
      <tbody>
        ${rows.map((row) => html`
          <tr key=${key(row)}>${columns.map(({ cell, kind }) => html`<td class=${kind}>${cell(row)}</td>`)}</tr>`)}
      </tbody>
    </table>
  </div>`;
