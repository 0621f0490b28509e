/* What is said of a run as a whole: what went wrong and where, its result, and what took the time and money. */
import { Block, Notice } from "../ui/components.js";
import { count, moment, number } from "../ui/format.js";
import { html, useState } from "../ui/view.js";
import { SpendingTable, spendingCells } from "./details.js";
import { Section } from "./panel.js";

/** @import { Tone } from "../ui/components.js" */
/** @import { Content } from "../ui/view.js" */
/** @import { Remark, Step } from "./data.js" */
/** @import { Outline } from "./outline.js" */

const FIRST_REMARKS = 5;

/** @param {{outline: Outline, heading?: Content}} props */
export function Overview({ outline, heading }) {
  const { run, texts } = outline;
  const error = run.status === "failed" ? run.stops.slice(-1) : [];
  const earlier = run.stops.filter((stop) => !error.includes(stop));
  /** @param {string} title @param {number | null} text */
  const shown = (title, text) =>
    text !== null && html`<${Section} title=${title}><${Block} text=${texts[text]} /><//>`;
  /** @param {Step} step */
  const row = (step) => [
    html`<a href=${outline.stepLink(step.name)}>${step.name}</a>
      ${step.visits > 1 && html` <small class="muted">${count(step.visits, "visit")}</small>`}`,
    ...spendingCells(step),
  ];
  const hasEnded = run.status === "completed" || run.status === "degraded";
  return html`
    ${heading ?? html`<div><h2>Overview</h2>${run.began && html`<p class="hint">Began ${moment(run.began)}</p>`}</div>`}
    ${run.status === "running" && html`<${Notice}>This run has not ended. Here is what it has done so far.<//>`}
    <${Remarks} title="Error" tone="bad" remarks=${error} outline=${outline} />
    <${Remarks} title="Waiting for" tone="wait" remarks=${run.waiting} leftOut=${run.waitingLeftOut} outline=${outline} />
    <${Remarks} title="Warnings" tone="warn" remarks=${run.warnings} leftOut=${run.warningsLeftOut} outline=${outline} />
    <${Remarks} title="Failures before a resume" tone="" remarks=${earlier} outline=${outline} />
    ${hasEnded && run.structured === null && run.answer === null && html`<${Section} title="Result"><pre>null</pre><//>`}
    ${shown("Result", run.structured)}
    ${shown("Answer", run.answer)}
    ${shown("Rejected reply", run.rejected)}
    ${run.steps.length > 1 && html`<${Section} title="By step"><${SpendingTable} head="Step" rows=${run.steps.map(row)} /><//>`}
    ${shown("Input", run.input)}
    ${shown("Settings", run.settings)}`;
}

/** @param {{title: string, tone: Tone, remarks: Remark[], leftOut?: number, outline: Outline}} props */
function Remarks({ title, tone, remarks, leftOut = 0, outline }) {
  const [isWhole, setWhole] = useState(false);
  if (!remarks.length) return null;
  const shown = isWhole ? remarks : remarks.slice(0, FIRST_REMARKS);
  /** @param {Remark} remark */
  const item = ({ text, place }) => html`<li class="notice ${tone}">
    ${place && html`<a href=${outline.placeLink(place)}>${outline.fullLabel(place)}</a>`}
    <p class="prose">${place ? outline.texts[text].replace(namePrefix(outline, place), "") : outline.texts[text]}</p>
  </li>`;
  return html`<${Section} title=${title}>
    <ul class="remarks">${shown.map(item)}</ul>
    ${
      shown.length < remarks.length
        ? html`<button class="button small" onClick=${() => setWhole(true)}>Show ${number(remarks.length - shown.length)} more</button>`
        : leftOut > 0 && html`<p class="hint">${number(leftOut)} more are left out.</p>`
    }
  <//>`;
}

/** How a warning names the place that its link names already. @param {Outline} outline @param {string} id */
function namePrefix(outline, id) {
  const { step = "", index } = outline.trails.get(id)?.at(-1) ?? {};
  return new RegExp(`^${step.replace(/\W/g, "\\$&")}${index === undefined ? "" : `\\[${index}\\]`}: `);
}
