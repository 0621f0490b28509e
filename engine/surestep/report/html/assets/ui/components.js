/* The small parts that every page is made of. Their looks are in base.css. */
import { html, useState } from "./view.js";

/** @import { Content } from "./view.js" */
/** @typedef {"good" | "warn" | "bad" | "wait" | "accent" | ""} Tone */

/** @type {Map<string, Tone>} */
const TONES = new Map([
  ["completed", "good"],
  ["passed", "good"],
  ["valid", "good"],
  ["running", "accent"],
  ["mended", "wait"],
  ["waiting", "wait"],
  ["repaired", "warn"],
  ["retried", "warn"],
  ["refused", "warn"],
  ["resumed", "warn"],
  ["degraded", "warn"],
  ["failed", "bad"],
]);

/** The colour of a status or an outcome. @param {string | null | undefined} word */
export const toneOf = (word) => TONES.get(word ?? "") ?? "";

/** @param {{status?: string, tone?: Tone, children?: Content}} props A status gives the tone and the words. */
export function Badge({ status, tone = toneOf(status), children = status }) {
  return html`<span class="badge ${tone}">${children}</span>`;
}

/** @param {{tone?: Tone, children: Content}} props */
export function Notice({ tone = "", children }) {
  return html`<div class="notice ${tone}">${children}</div>`;
}

/** A message of the engine, with its `names` as code. @param {{text: string}} props */
export const Message = ({ text }) =>
  text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? html`<code>${piece}</code>` : piece));

/** What stands in place of a list that has nothing. @param {{title: string, children?: Content}} props */
export function Empty({ title, children }) {
  return html`<div class="empty"><p><b>${title}</b></p>${children && html`<p>${children}</p>`}</div>`;
}

/** Text as it was written. It may scroll, so the keyboard can reach it. @param {{text: string}} props */
export function Block({ text }) {
  const mayScroll = text.length > 200 || text.split("\n").length > 10;
  return html`<pre tabindex=${mayScroll ? 0 : undefined}>${text || html`<i class="muted">empty</i>`}</pre>`;
}

/** @param {{figures: ([string, Content] | false | null | undefined)[]}} props Names and values. */
export function Figures({ figures }) {
  return html`<dl class="figures">
    ${figures.map((figure) => (figure ? html`<div><dt>${figure[0]}</dt><dd>${figure[1]}</dd></div>` : null))}
  </dl>`;
}

/** Its content is drawn only while it is open. @param {{summary: Content, children: Content}} props */
export function Fold({ summary, children }) {
  const [isOpen, setOpen] = useState(false);
  /** @param {ToggleEvent} event */
  const toggle = (event) => setOpen(event.newState === "open");
  return html`<details class="fold" onToggle=${toggle}><summary>${summary}</summary>${isOpen && children}</details>`;
}

/** @param {{title: Content, note?: Content, children: Content}} props */
export function Card({ title, note, children }) {
  return html`<section class="card">
    <div class="row"><h2>${title}</h2>${note && html`<small class="muted">${note}</small>`}</div>
    ${children}
  </section>`;
}

/**
 * Where there is little room, each row becomes a list of its labelled cells.
 * @param {{heads: string[], rows: Content[][], numeric?: number, kind?: string}} props
 *   The last `numeric` columns hold figures. `kind` is a class for the table; "compact" keeps it a table.
 */
export function Table({ heads, rows, numeric = 0, kind = "" }) {
  /** @param {number} column */
  const align = (column) => (column >= heads.length - numeric ? "numeric" : undefined);
  /** @param {Content} cell @param {number} column */
  const td = (cell, column) =>
    html`<td class=${align(column)} data-label=${heads[column]}><div>${cell}</div></td>`;
  return html`<div class=${kind === "compact" ? undefined : "table"}><table class=${kind}>
    <thead><tr>${heads.map((head, column) => html`<th scope="col" class=${align(column)}>${head}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr>${row.map(td)}</tr>`)}</tbody>
  </table></div>`;
}
