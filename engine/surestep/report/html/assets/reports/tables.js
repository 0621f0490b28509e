/* The tables of an evaluation. */
import { Badge, Card, Table } from "../ui/components.js";
import { dollars, duration, number, percent } from "../ui/format.js";
import { html } from "../ui/view.js";
import { firstOf, membersOf, named, withRange } from "./scoring.js";

/** @import { Usage } from "../run/data.js" */
/** @import { Content } from "../ui/view.js" */
/** @import { Comparison, Savings, Scores, Share, Trial } from "./data.js" */

/** @param {string} text */
const muted = (text) => html`<span class="muted">${text}</span>`;

/** @param {string} text */
const code = (text) => html`<code>${text}</code>`;

/**
 * The rows of all trials. A column says whose each is, if there are several.
 * @param {{data: Scores, heads: string[], rowsOf: (trial: Trial) => Content[][], numeric: number, kind: string}} props
 */
function TrialsTable({ data, heads, rowsOf, numeric, kind }) {
  const from = data.trials.length > 1 ? 0 : 1;
  const rows = data.trials.flatMap((trial) =>
    rowsOf(trial).map((row) => [named(data, trial), ...row].slice(from)),
  );
  return html`<${Table} heads=${["Trial", ...heads].slice(from)} ...${{ rows, numeric, kind }} />`;
}

/** @param {{data: Scores}} props */
export function UsageCard({ data }) {
  /** @param {Content} name @param {Usage} used @param {string} time */
  const row = (name, used, time) => [
    name,
    ...[used.model_calls, used.input_tokens, used.output_tokens].map(number),
    used.cost === null ? muted("unknown") : dollars(used.cost),
    time,
  ];
  /** A search counts its reused calls, but not what each trial saved. @param {Usage | null} used @param {Savings} savings */
  const reused = (used, { tokens, cost }) =>
    used?.reused_calls
      ? [
          [
            muted(tokens ? `Reused, ${number(tokens)} tokens` : "Reused"),
            number(used.reused_calls),
            null,
            null,
            cost ? dollars(cost) : null,
            null,
          ],
        ]
      : [];
  const rows = data.trials.flatMap((trial) => [
    row(named(data, trial), trial.usage, duration(trial.median_row_seconds)),
    ...reused(trial.usage, trial.savings),
    ...(trial.judge_usage ? [row(muted("Its judges"), trial.judge_usage, "")] : []),
    ...reused(trial.judge_usage, trial.judge_savings),
  ]);
  const heads = ["Trial", "Calls", "Tokens in", "Tokens out", "Cost", "Median row"];
  return html`<${Card} title="Usage"><${Table} heads=${heads} rows=${rows} numeric=${5} /><//>`;
}

/** @param {{data: Scores}} props */
export function NearestRow({ data }) {
  /** @param {Share | undefined} share @param {number | null | undefined} f1 */
  const score = (share, f1) =>
    share &&
    html`${withRange(share)}${typeof f1 === "number" && html`<p class="hint">F1 ${percent(f1)}</p>`}`;
  /** @param {Trial} trial */
  const rowsOf = (trial) =>
    trial.nearest.map(({ step, field, accuracy, f1 }) => [
      code(step),
      code(field),
      score(accuracy, f1),
      score(new Map(trial.fields).get(field), new Map(trial.sets).get(field)?.f1),
    ]);
  const heads = ["Step", "Field", "Nearest row alone", "The workflow"];
  return (
    data.trials.some((trial) => trial.nearest.length) &&
    html`<${Card} title="Against the nearest row" note="what its labels would score, with no model">
      <${TrialsTable} kind="nearest" numeric=${2} ...${{ data, heads, rowsOf }} />
    <//>`
  );
}

/** @param {{data: Scores}} props */
export function Sets({ data }) {
  /** @param {[number, number][]} counts */
  const items = (counts) =>
    counts.map(
      ([item, times]) =>
        html`<p>${code(data.texts[item])}<small class="muted"> × ${number(times)}</small></p>`,
    );
  /** @param {Trial} trial */
  const rowsOf = (trial) =>
    trial.sets.map(([field, score]) => [
      code(field),
      items(score.missed),
      items(score.extra),
      ...[score.precision, score.recall, score.f1, score.macro_f1].map(percent),
    ]);
  const heads = ["Field", "Most missed", "Most often extra", "Precision", "Recall", "F1", "Macro F1"];
  return (
    data.trials.some((trial) => trial.sets.length) &&
    html`<${Card} title="Sets" note="over the items of all rows">
      <${TrialsTable} kind="sets" numeric=${4} ...${{ data, heads, rowsOf }} />
    <//>`
  );
}

/** @param {{data: Scores}} props */
export function Confusions({ data }) {
  /** @param {Trial} trial */
  const rowsOf = (trial) =>
    trial.confusions.map(([field, expected, actual, times]) => [
      ...[field, data.texts[expected], data.texts[actual]].map(code),
      number(times),
    ]);
  const heads = ["Field", "Label", "Taken for", "Rows"];
  return (
    data.trials.some((trial) => trial.confusions.length) &&
    html`<${Card} title="Commonest confusions">
      <${TrialsTable} kind="confusions" numeric=${1} ...${{ data, heads, rowsOf }} />
    <//>`
  );
}

/** @param {{data: Scores}} props */
export function Causes({ data }) {
  /** @param {Trial} trial */
  const rowsOf = (trial) =>
    trial.causes.map(({ name, kind, step, example, repairs }) => [
      html`${code(name)}<small class="muted"> ${kind} in ${step}</small><p class="hint">${data.texts[example]}</p>`,
      number(repairs),
    ]);
  const leftOut = data.trials.reduce((sum, trial) => sum + trial.causeCount - trial.causes.length, 0);
  return html`<${Card} title="Causes of repairs" note=${leftOut > 0 && `${number(leftOut)} rarer ones are left out`}>
    ${
      data.trials.some((trial) => trial.causes.length)
        ? html`<${TrialsTable} kind="causes" heads=${["Cause", "Repairs"]} numeric=${1} ...${{ data, rowsOf }} />`
        : html`<p class="muted">No reply needed a repair.</p>`
    }
  <//>`;
}

/** @param {{data: Scores, title: string, comparison: Comparison}} props */
export function Baseline({ data, title, comparison: { baseline, changes, leftOut, rows, rowCount } }) {
  /** @param {string[]} names @param {string} word @param {string} tone */
  const fields = (names, word, tone) =>
    names.length > 0 && html`<p>${names.join(", ")} <${Badge} tone=${tone}>${word}<//></p>`;
  const changed = rows.map((row) => [
    html`${row.row}${row.was !== row.row && html`<small class="muted"> was ${row.was}</small>`}`,
    membersOf(data, row.input),
    [fields(row.broken, "broken", "bad"), fields(row.fixed, "fixed", "good")],
  ]);
  return html`<${Card} title="Against the baseline" note=${baseline === title ? title : `${title} against ${baseline}`}>
    <div class="stack">
      <div>
        ${changes.map(
          ([name, verdict, summary]) => html`<p>
            ${code(name)} ${summary}${" "}
            ${["gain", "loss"].includes(verdict) && html`<${Badge} tone=${verdict === "gain" ? "good" : "bad"}>${verdict}<//>`}
          </p>`,
        )}
        ${leftOut && html`<p class="muted">${leftOut}</p>`}
      </div>
      ${firstOf(rows.length, rowCount)}
      ${rows.length > 0 && html`<${Table} kind="changed" heads=${["Row", "Input", "Change"]} rows=${changed} />`}
    </div>
  <//>`;
}
