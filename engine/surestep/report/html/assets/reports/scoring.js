/* The parts that the cards of an evaluation share. */
import { Notice } from "../ui/components.js";
import { number, percent } from "../ui/format.js";
import { html } from "../ui/view.js";

/** @import { Members, Scores, Share, Trial } from "./data.js" */

const SERIES = 6;

/** The class that gives a trial its colour. @param {Scores} data @param {Trial} trial */
export const seriesOf = ({ trials }, trial) => `series${trials.indexOf(trial) % SERIES}`;

/** @param {Scores} data */
export const hasOneModel = ({ trials, tuning }) =>
  !tuning && trials.every(({ model }) => model === trials[0].model);

/** @param {Scores} data @param {Trial} trial */
export function named(data, trial) {
  const name = hasOneModel(data) && data.trials.length > 1 ? (trial.mode ?? "own modes") : trial.title;
  return html`<span class="series ${seriesOf(data, trial)}">${name}</span>`;
}

/** @param {Share} share */
export const rangeOf = ({ low, high }) => `${percent(low)}–${percent(high)}`;

/** @param {Share} share */
export const withRange = (share) =>
  html`<b>${percent(share.rate)}</b> <small class="muted">${rangeOf(share)}</small>`;

/** @param {Scores} data @param {Members} members */
export function membersOf({ texts }, members) {
  const whole = members.map(([, text]) => texts[text]).join("\n");
  const isLong = whole.length > 300 || whole.split("\n").length > 6;
  return html`<div class=${isLong ? "clipped" : undefined} tabindex=${isLong ? 0 : undefined}>
    ${members.map(([name, text]) => html`<p class="prose">${name && html`<span class="muted">${name} </span>`}${texts[text]}</p>`)}
  </div>`;
}

/** @param {number} shown @param {number} total */
export const firstOf = (shown, total) =>
  shown < total &&
  html`<${Notice}>The first ${number(shown)} of ${number(total)} are here. <code>eval --json</code> prints them all.<//>`;
