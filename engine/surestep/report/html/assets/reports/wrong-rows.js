/* The wrong rows of one trial. The address names the trial, and may name a row. */
import { Badge, Block, Card, Fold, Table } from "../ui/components.js";
import { number } from "../ui/format.js";
import { partsOf, route, useHash } from "../ui/route.js";
import { html, useLayoutEffect, useState } from "../ui/view.js";
import { firstOf, membersOf, named } from "./scoring.js";

/** @import { Scores, Trial, WrongRow } from "./data.js" */

const PAGE = 100;

/** @param {{data: Scores}} props */
export function WrongRows({ data }) {
  const [, place, , row] = partsOf(useHash()) ?? [];
  const trial = data.trials[Number(place) - 1] ?? data.trials[0];
  /** @param {Trial} one */
  const prefixOf = (one) => route("trial", data.trials.indexOf(one) + 1);
  /** @param {Trial} one */
  const tab = (
    one,
  ) => html`<a class="chip" href="#${prefixOf(one)}" aria-current=${one === trial ? "true" : undefined}>
    ${named(data, one)} <span class="muted">${number(one.wrongCount)}</span>
  </a>`;
  return html`<${Card} title="Wrong rows" note=${`${number(trial.wrongCount)} of ${number(trial.rows)}`}>
    <div class="stack">
      ${data.trials.length > 1 && html`<nav class="row" aria-label="Trials">${data.trials.map(tab)}</nav>`}
      ${firstOf(trial.wrongRows.length, trial.wrongCount)}
      ${
        trial.wrongCount
          ? html`<${Rows} key=${prefixOf(trial)} data=${data} rows=${trial.wrongRows} prefix=${prefixOf(trial)} chosen=${row} />`
          : html`<p class="muted">No row is wrong.</p>`
      }
    </div>
  <//>`;
}

/** @param {{data: Scores, rows: WrongRow[], prefix: string, chosen?: string}} props */
function Rows({ data, rows, prefix, chosen }) {
  const [most, setMost] = useState(PAGE);
  useLayoutEffect(() => {
    if (chosen) /** @type {HTMLElement | null} */ (document.querySelector(".wrong [aria-current]"))?.focus();
  }, [chosen]);
  const shown = rows.filter(({ row }, index) => index < most || String(row) === chosen);
  /** @param {WrongRow} wrong */
  const cells = (wrong) => [
    html`<a href="#${prefix}${route("row", wrong.row)}" aria-label="Row ${wrong.row}"
      aria-current=${String(wrong.row) === chosen ? "true" : undefined}>${wrong.row}</a>`,
    membersOf(data, wrong.input),
    html`<${Faults} data=${data} wrong=${wrong} />`,
    html`<${Badge} status=${wrong.validity} />`,
  ];
  return html`
    <${Table} kind="wrong" heads=${["Row", "Input", "What is wrong", "Validity"]} rows=${shown.map(cells)} />
    ${shown.length < rows.length && html`<p><button class="button" onClick=${() => setMost(most + PAGE)}>Show more rows</button></p>`}`;
}

/** @param {{data: Scores, wrong: WrongRow}} props */
function Faults({ data: { texts, scorers }, wrong }) {
  /** @param {WrongRow["misses"][number]} miss */
  const line = ([field, expected, actual, reason]) => {
    const needsNoLabel = new Map(scorers).get(field)?.startsWith("judge:") && texts[expected] === "null";
    return html`<p>
      <span class="muted">${field} </span><code class="bad">${texts[actual]}</code>
      ${!needsNoLabel && html`<span class="muted"> expected </span><code class="good">${texts[expected]}</code>`}
      ${reason !== null && html`<span class="muted"> The judge: ${texts[reason]}</span>`}
    </p>`;
  };
  /** @param {string} label @param {number | null} text */
  const more = (label, text) =>
    text !== null && html`<${Fold} summary=${label}><${Block} text=${texts[text]} /><//>`;
  return html`
    ${wrong.misses.map(line)}
    ${wrong.error !== null && html`<p class="muted prose">${texts[wrong.error]}</p>`}
    ${more("Result", wrong.structured)}
    ${more("Rejected reply", wrong.rejected)}`;
}
