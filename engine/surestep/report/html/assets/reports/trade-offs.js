/* What accuracy costs: in rows that are handed on, and in tokens or dollars. */
import { Badge, Card, Fold, Message, Table } from "../ui/components.js";
import { dollars, number, percent } from "../ui/format.js";
import { html } from "../ui/view.js";
import { Plot } from "./plot.js";
import { membersOf, named, seriesOf, withRange } from "./scoring.js";

/** @import { CostPoint, Score, Scores, Sure, Trial, Tuning } from "./data.js" */

/** @param {{data: Scores, trial: Trial, sure: Sure}} props */
export function Confidence({ data, trial, sure: { step, target, summary, points } }) {
  const curve = points.map(({ kept, accuracy, level }) => ({
    x: kept.rate,
    y: accuracy,
    series: seriesOf(data, trial),
    title: `Confidence of ${level} or more: ${percent(kept.rate)} of the rows, ${percent(accuracy.rate)} right`,
  }));
  const rows = points.map(({ level, kept, accuracy, isChosen }) => [
    html`${level.toPrecision(4)} ${isChosen && html`<${Badge} tone="accent">chosen<//>`}`,
    `${percent(kept.rate)} (${number(kept.count)})`,
    withRange(accuracy),
  ]);
  return html`<${Card} title="Accuracy against rows kept" note=${html`by the confidence of <code>${step}</code>`}>
    <div class="stack">
      ${data.trials.length > 1 && html`<p class="key">${named(data, trial)}</p>`}
      ${
        points.length > 0 &&
        html`<${Plot} summary="Accuracy against the share of rows kept. The table below has the figures."
            xTitle="Rows kept, the most confident first" xFormat=${percent} target=${target} curve=${curve}
            marks=${curve.filter((_, index) => points[index].isChosen || points.length === 1)} />
          <${Fold} summary="As a table">
            <${Table} kind="compact" heads=${["Confidence from", "Rows kept", "Accuracy"]} rows=${rows} numeric=${2} />
          <//>`
      }
      <div>${summary.map((line) => html`<p><${Message} text=${line} /></p>`)}</div>
    </div>
  <//>`;
}

/** @param {{data: Scores}} props */
export function Cost({ data }) {
  const { costPoints: points, tuning } = data;
  const isPriced = points.every(({ cost }) => cost !== null) && points.some(({ cost }) => cost);
  const xTitle = isPriced ? "Cost for a row" : "Tokens for a row";
  const xFormat = isPriced ? dollars : (/** @type {number} */ tokens) => number(Math.round(tokens * 10) / 10);
  /** @param {CostPoint} point @param {number} index */
  const colour = ({ isWinner, isToday }, index) => (tuning ? (isToday ? 0 : isWinner ? 1 : 5) : index % 6);
  const marks = points.map((point, index) => ({
    x: isPriced ? (point.cost ?? 0) : point.tokens,
    y: point.accuracy,
    series: `series${colour(point, index)}`,
    label: String(index + 1),
    title: point.title,
  }));
  const rows = marks.map(({ x, series, label, title }, index) => [
    html`<span class="series ${series}">${label}. ${title}</span>`,
    withRange(points[index].accuracy),
    xFormat(x),
  ]);
  const table = html`<${Table} heads=${[tuning ? "Values" : "Trial", "Accuracy", xTitle]} rows=${rows} numeric=${2} />`;
  return html`<${Card} title="Accuracy against cost" note=${tuning ? "on the rows that each had in the search" : "all fields right"}>
    <div class="stack">
      <${Plot} summary="Accuracy against cost. The table below has the figures." ...${{ xTitle, xFormat, marks }} />
      ${tuning ? html`<${Fold} summary="As a table">${table}<//>` : table}
    </div>
  <//>`;
}

/** @param {{data: Scores, tuning: Tuning}} props */
export function Candidates({ data, tuning }) {
  /** @param {Score | null} score */
  const cell = (score) =>
    score &&
    html`${withRange(score.accuracy)}<p class="hint">${number(score.accuracy.count)} of ${number(score.accuracy.total)}</p>`;
  const rows = tuning.candidates.map((one, index) => [
    one.search && String(tuning.candidates.slice(0, index + 1).filter(({ search }) => search).length),
    html`${membersOf(data, one.vars)}
      <p class="row">
        ${one.isWinner && html`<${Badge} tone="good">winner<//>`}
        ${one.isToday && html`<${Badge} tone="accent">today<//>`}
        ${one.isRewritten && html`<${Badge} tone="wait">rewritten<//>`}
      </p>`,
    cell(one.search) ?? html`<span class="muted">not tried</span>`,
    cell(one.heldOut),
  ]);
  const note = `${number(tuning.searchRows)} rows to search on, ${number(tuning.heldOutRows)} held out`;
  return html`<${Card} title="What was tried" note=${note}>
    <${Table} kind="candidates" heads=${["No.", "Values", "In the search", "Held out"]} rows=${rows} numeric=${2} />
  <//>`;
}
