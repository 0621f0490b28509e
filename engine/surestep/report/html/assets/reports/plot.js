/* Accuracy against one other figure. Everything is placed in percent, so it fits any width with no measuring. */
import { number } from "../ui/format.js";
import { html } from "../ui/view.js";

/**
 * @typedef {object} Mark
 * @property {number} x
 * @property {{rate: number, low: number, high: number}} y
 * @property {string} series A class that gives its colour.
 * @property {string} [label] A few characters to put beside it.
 * @property {string} title
 */

/** Round values from 0 that reach `most`. @param {number} most */
function ticksTo(most) {
  const power = 10 ** Math.floor(Math.log10((most || 1) / 4));
  const step = power * ([1, 2, 2.5, 5].find((factor) => 4 * factor * power >= most) ?? 10);
  return Array.from({ length: Math.max(1, Math.ceil(most / step - 1e-9)) + 1 }, (_, index) => index * step);
}

/**
 * @param {object} props
 * @param {string} props.summary What it shows, for a screen reader. A table beside it has the figures.
 * @param {string} props.xTitle
 * @param {(x: number) => string} props.xFormat
 * @param {Mark[]} props.marks Dots with their intervals.
 * @param {Mark[]} [props.curve] A line, with a band for its intervals.
 * @param {number} [props.target] An accuracy to rule.
 */
export function Plot({ summary, xTitle, xFormat, marks, curve = [], target }) {
  const all = [...marks, ...curve];
  const xTicks = ticksTo(Math.max(...all.map(({ x }) => x)));
  // The first few rows of a curve have a huge interval, which would flatten the rest.
  const lowest = Math.min(
    target ?? 1,
    ...marks.map(({ y }) => y.low),
    ...curve.map(({ y }) => y.rate - 0.05),
  );
  const yTicks = ticksTo(Math.min(1, Math.max(1 - lowest, 0.04))).map((below) => 1 - below);
  const left = (/** @type {number} */ x) => (100 * x) / Math.max(...xTicks);
  const top = (/** @type {number} */ y) => Math.min(100, (100 * (1 - y)) / (1 - Math.min(...yTicks)));
  /** @param {"rate" | "low" | "high"} part */
  const along = (part) => curve.map(({ x, y }) => `${left(x)},${top(y[part])}`);
  return html`<div class="plot" role="img" aria-label=${summary}>
    <small class="y-title">Accuracy</small>
    <div class="area">
      ${yTicks.map((y) => html`<small class="y-tick" style=${{ top: `${top(y)}%` }}><span>${number(Math.round(y * 1000) / 10)}%</span></small>`)}
      ${xTicks.map((x) => html`<small class="x-tick" style=${{ left: `${left(x)}%` }}>${xFormat(x)}</small>`)}
      <svg class=${curve[0]?.series} viewBox="0 0 100 100" preserveAspectRatio="none">
        <polygon points=${[...along("high"), ...along("low").reverse()].join(" ")} />
        <polyline points=${along("rate").join(" ")} />
      </svg>
      ${target && html`<small class="target" style=${{ top: `${top(target)}%` }}><span>target</span></small>`}
      ${marks.map(
        ({ x, y, series, label, title }) => html`
          <i class="whisker ${series}" style=${{ left: `${left(x)}%`, top: `${top(y.high)}%`, bottom: `${100 - top(y.low)}%` }} />
          <span class="point ${series}" title=${title} style=${{ left: `${left(x)}%`, top: `${top(y.rate)}%` }}>
            <small>${label}</small>
          </span>`,
      )}
    </div>
    <small class="x-title">${xTitle}</small>
  </div>`;
}
