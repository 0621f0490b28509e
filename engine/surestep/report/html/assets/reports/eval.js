/* The report of an evaluation, and of a search, which ends in one. */
import { Badge, Card, Figures, Notice } from "../ui/components.js";
import { dollars, number } from "../ui/format.js";
import { html } from "../ui/view.js";
import { Accuracy, Validity } from "./accuracy.js";
import { Banner, show } from "./page.js";
import { hasOneModel } from "./scoring.js";
import { Baseline, Causes, Confusions, NearestRow, Sets, UsageCard } from "./tables.js";
import { Candidates, Confidence, Cost } from "./trade-offs.js";
import { WrongRows } from "./wrong-rows.js";

/** @import { Scores } from "./data.js" */

/** @param {{data: Scores}} props */
function EvalReport({ data }) {
  const { trials, tuning, texts } = data;
  /** @param {string} title @param {number[]} lines */
  const listed = (title, lines) =>
    lines.length > 0 &&
    html`<${Card} title=${title}><ul class="lines">${lines.map((line) => html`<li>${texts[line]}</li>`)}</ul><//>`;
  const model = hasOneModel(data) && trials[0]?.model;
  return html`<div class="report cards">
    <${Banner} kind=${tuning ? "tune" : "eval"} title=${data.workflow} subtitle=${model ? `${data.data} on ${model}` : data.data}
        status=${data.unmet.length > 0 && html`<${Badge} status="failed" />`}>
      <${Figures} figures=${figuresOf(data)} />
    <//>
    <main class="stack">
      ${listed("Why it failed", data.unmet)}
      ${listed("Warnings", data.warnings)}
      ${
        tuning &&
        html`<${Notice} tone="accent">
            ${tuning.verdict} ${tuning.profile && html`The winner is the profile <code>${tuning.profile}</code>.`}
          <//>
          <div class="pair">
            <${Candidates} data=${data} tuning=${tuning} />
            ${data.costPoints.length > 0 && html`<${Cost} data=${data} />`}
          </div>
          ${trials.length > 0 && html`<h2>On the held-out rows</h2>`}`
      }
      ${trials.length > 0 && html`<${Trials} data=${data} />`}
      ${trials.map((trial) => listed(`No verdict from the judge, ${trial.title}`, trial.unjudged))}
      ${listed("Rows that could not be run", data.badRows)}
    </main>
  </div>`;
}

/** @param {Scores} data */
function figuresOf({ trials, tuning, badRowCount }) {
  const bad = badRowCount > 0 && ["Bad rows", number(badRowCount)];
  if (!tuning)
    return [trials.length > 0 && ["Rows", number(trials[0].rows)], ["Trials", number(trials.length)], bad];
  const { spent, paid } = tuning;
  return [
    ["Tried", number(tuning.candidates.filter(({ search }) => search).length)],
    ["Model calls", number(paid.calls)],
    spent.calls > paid.calls && ["Reused", number(spent.calls - paid.calls)],
    paid.tokens > 0 && ["Tokens", number(paid.tokens)],
    paid.cost && ["Cost", dollars(paid.cost)],
    bad,
  ];
}

/** @param {{data: Scores}} props */
function Trials({ data }) {
  const { trials, tuning, costPoints } = data;
  return html`
    <div class="pair">
      <${Accuracy} data=${data} />
      <${Validity} data=${data} />
      ${trials.map((trial) => trial.sure && html`<${Confidence} data=${data} trial=${trial} sure=${trial.sure} />`)}
      ${!tuning && costPoints.length > 1 && costPoints.some(({ tokens }) => tokens) && html`<${Cost} data=${data} />`}
      <${NearestRow} data=${data} />
    </div>
    ${trials.map(({ title, comparison }) => comparison && html`<${Baseline} ...${{ data, title, comparison }} />`)}
    <${Sets} data=${data} />
    <div class="pair"><${Confusions} data=${data} /><${Causes} data=${data} /><${UsageCard} data=${data} /></div>
    <${WrongRows} data=${data} />`;
}

show(EvalReport);
