/* What is said of one place, or of one step. */
import { Badge, Block, Figures, Fold, Notice, Table } from "../ui/components.js";
import { dollars, duration, number } from "../ui/format.js";
import { html } from "../ui/view.js";
import { isItem, tokensOf } from "./outline.js";
import { EdgeList, Section, StepHeading } from "./panel.js";

/** @import { Edge, Entry, GraphNode, Part, Place, Shot, Spending } from "./data.js" */
/** @import { Outline } from "./outline.js" */

const MOST_VISITS = 100;
const MOST_INSIDE = 8;

/** @param {{outline: Outline, trail: Place[], node?: GraphNode}} props */
export function PlaceDetails({ outline, trail, node }) {
  const place = trail[trail.length - 1];
  const crumbs = trail.slice(0, -1).map((above) => [outline.label(above), outline.placeLink(above.id)]);
  const badge = place.outcome !== "ok" && html`<${Badge} status=${place.outcome} />`;
  // Items have their filters in the timeline, so only those with something amiss are repeated here.
  const inside = place.children
    .filter((child) => !isItem(child) || child.outcome !== "ok")
    .slice(0, MOST_INSIDE);
  return html`
    <${StepHeading} title=${outline.label(place)} home=${outline.home} ...${{ crumbs, node, badge }} />
    <${SpendingFigures} spending=${place} />
    ${
      inside.length > 0 &&
      html`<${SpendingTable} head="Inside" rows=${inside.map((child) => placeRow(outline, child, outline.label(child)))} />`
    }
    ${place.entries.length + inside.length === 0 && html`<p class="muted">Nothing more was recorded here.</p>`}
    <ol class="entries">${place.entries.map((entry) => html`<${EntryItem} entry=${entry} texts=${outline.texts} />`)}</ol>
    ${node && !isItem(place) && html`<${Edges} outline=${outline} node=${node} />`}`;
}

/** For a step that has no visit, or several. @param {{outline: Outline, node: GraphNode}} props */
export function StepDetails({ outline, node }) {
  const step = outline.steps.get(node.name);
  const visits = outline.visits.get(node.name) ?? [];
  const troubled = visits.filter((visit) => visit.outcome !== "ok");
  const listed = new Set([...troubled, ...visits].slice(0, MOST_VISITS));
  /** @param {Place} visit */
  const row = (visit) => placeRow(outline, visit, outline.fullLabel(visit.id));
  return html`
    <${StepHeading} title=${node.name} home=${outline.home} node=${node} />
    ${
      step
        ? html`<${SpendingFigures} spending=${step} />
          <${Section} title=${listed.size < step.visits ? `${listed.size} of ${number(step.visits)} visits` : "Visits"}>
            <${SpendingTable} head="Visit" rows=${visits.filter((visit) => listed.has(visit)).map(row)} />
          <//>`
        : html`<${Notice}>The run did not reach this step.<//>`
    }
    <${Edges} outline=${outline} node=${node} />`;
}

/** @param {Outline} outline @param {Place} place @param {string} label */
const placeRow = (outline, place, label) => [
  html`<a href=${outline.placeLink(place.id)}>${label}</a>
    ${place.outcome !== "ok" && html` <${Badge} status=${place.outcome} />`}`,
  ...spendingCells(place),
];

/** @param {Spending} spending */
export const spendingCells = (spending) => [
  duration(spending.seconds),
  tokensOf(spending) ? number(tokensOf(spending)) : "",
  spending.cost ? dollars(spending.cost) : "",
];

/** Without the columns that are empty. @param {{head: string, rows: unknown[][]}} props */
export function SpendingTable({ head, rows }) {
  /** @param {unknown[]} cells */
  const used = (cells) => cells.filter((_, column) => rows.some((row) => row[column]));
  const heads = used([head, "Time", "Tokens", "Cost"]);
  return html`<${Table} kind="compact" heads=${heads} rows=${rows.map(used)} numeric=${heads.length - 1} />`;
}

/** @param {{spending: Spending & {idle?: number, confidence?: number}}} props */
function SpendingFigures({ spending }) {
  const { seconds, idle, calls, tokensIn = 0, tokensOut = 0, cost, confidence } = spending;
  const figures = [
    ["Time", duration(seconds)],
    idle && ["Waited", duration(idle)],
    calls && ["Model calls", number(calls)],
    tokensOf(spending) > 0 && ["Tokens", `${number(tokensIn)} in, ${number(tokensOut)} out`],
    cost && ["Cost", dollars(cost)],
    confidence !== undefined && [
      "Confidence",
      confidence.toLocaleString("en-US", { maximumSignificantDigits: 3 }),
    ],
  ];
  return html`<${Figures} figures=${figures} />`;
}

/** @param {{entry: Entry, texts: string[]}} props */
function EntryItem({ entry: { title, note, tone, after, parts, shots }, texts }) {
  /** @param {Part} part */
  const show = ({ label, text, style = undefined }) => {
    if (style === "prose") return html`<p class="prose">${texts[text]}</p>`;
    if (style === "aside") return html`<p class="hint">${texts[text]}</p>`;
    const block = html`<${Block} text=${texts[text]} />`;
    if (style === "folded") return html`<${Fold} summary=${label}>${block}<//>`;
    return html`<div class="part ${style}"><span>${label}</span>${block}</div>`;
  };
  return html`<li class=${tone}>
    <div class="row">
      <h3>${title}</h3>
      ${note && html`<small class="muted">${note}</small>`}
      ${after && html`<small class="muted after">+${duration(after)}</small>`}
    </div>
    ${parts.map(show)}
    ${shots && html`<${Shots} shots=${shots} texts=${texts} />`}
  </li>`;
}

/** @param {{shots: Shot[], texts: string[]}} props */
function Shots({ shots, texts }) {
  /** @param {Shot} shot */
  const item = ({ row, similarity, text, output }) => html`<li>
    <small class="muted">Row ${row}${similarity !== null && html`<br />${similarity.toFixed(2)} alike`}</small>
    <div><${Block} text=${texts[text]} /><code>${texts[output]}</code></div>
  </li>`;
  return html`<ol class="shots">${shots.map(item)}</ol>`;
}

/** @param {{outline: Outline, node: GraphNode}} props */
function Edges({ outline, node }) {
  /** @param {Edge} edge */
  const verdict = (edge) => {
    const times = outline.steps.get(node.name)?.taken[edge.id] ?? 0;
    if (edge.kind === "rule") {
      return html`<${Badge} tone=${times ? "warn" : ""}>${times ? `failed ×${number(times)}` : "never failed"}<//>`;
    }
    const taken = times > 1 ? `taken ×${number(times)}` : "taken";
    return html`<${Badge} tone=${times ? "accent" : ""}>${times ? taken : "not taken"}<//>`;
  };
  return html`<${EdgeList} title="Routes and rules, in the whole run" edges=${node.edges} verdict=${verdict} />`;
}
