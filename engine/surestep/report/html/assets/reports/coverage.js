/* What the cases of one workflow covered. */
import { everyNode, GraphView } from "../run/graph.js";
import { EdgeList, Panes, Section, StepHeading } from "../run/panel.js";
import { Badge, Block, Notice } from "../ui/components.js";
import { count } from "../ui/format.js";
import { partsOf, route, useHash } from "../ui/route.js";
import { html, useMemo } from "../ui/view.js";

/** @import { Edge } from "../run/data.js" */
/** @import { Paint } from "../run/graph.js" */
/** @import { Case, Workflow } from "./data.js" */

const LEGEND = [
  ["taken", "covered"],
  ["missed", "not covered"],
  ["policy", "degrade or on_error"],
];

/** @param {Edge[]} edges */
export const missedOf = (edges) => edges.filter((edge) => !edge.runs);

/** @param {Edge} edge */
const verdict = ({ runs }) =>
  html`<${Badge} tone=${runs ? "accent" : "bad"}>${runs ? count(runs, "case") : "no case"}<//>`;

/** @param {Case} one @param {string} name */
const stepIn = (one, name) => one.run?.steps.find((step) => step.name === name);

/** @param {{workflow: Workflow, texts: string[], prefixOf: (workflow: Workflow, one?: Case) => string}} props */
export function CoverageView({ workflow, texts, prefixOf }) {
  const { graph, edges, cases } = workflow;
  const prefix = prefixOf(workflow);
  const paint = useMemo(() => paintOf(workflow, prefix), [workflow, prefix]);
  const [, name] = partsOf(useHash(), prefix) ?? [];
  const node = everyNode(graph).find((one) => one.name === name);
  /** @param {Case} one */
  const link = (one, place = "") => html`<a href="#${prefixOf(workflow, one)}${place}">${one.title}</a>`;
  const failed = cases.filter((one) => !one.passed);
  const visitors = cases.filter((one) => stepIn(one, name));
  const details = node
    ? html`
      <${StepHeading} title=${node.name} home="#${prefix}" node=${node} />
      <${EdgeList} title="Routes and rules" edges=${node.edges} verdict=${verdict} />
      <${Section} title="Cases that reach it">
        <ul class="lines">${visitors.map((one) => html`<li>${link(one, route("step", name))}</li>`)}</ul>
        ${visitors.length === 0 && html`<p class="muted">None.</p>`}
      <//>`
    : html`
      <div><h2>${graph.name}</h2><p class="hint">${graph.file}</p></div>
      ${
        failed.length > 0 &&
        html`<${Section} title="Failed cases">
          ${failed.map(
            (one) =>
              html`<div class="failure">${link(one)}${one.notes.map((note) => html`<${Block} text=${texts[note]} />`)}</div>`,
          )}
        <//>`
      }
      <${EdgeList} title="Not covered" edges=${missedOf(edges)} verdict=${verdict} />
      <${EdgeList} title="Covered" edges=${edges.filter((edge) => edge.runs)} verdict=${verdict} />
      ${edges.length === 0 && html`<${Notice}>It has no route, rule, degrade or on_error to cover.<//>`}`;
  return html`<${Panes} subject=${node?.name ?? ""} home="#${prefix}" details=${details}>
    <${GraphView} graph=${graph} paint=${paint} chosen=${node?.name} legend=${LEGEND} />
  <//>`;
}

/** @param {Workflow} workflow @param {string} prefix @returns {Paint} */
function paintOf({ edges, cases }, prefix) {
  return {
    node(node) {
      const missed = missedOf(node.edges).length;
      const isReached = cases.some((one) => stepIn(one, node.name)) || missed < node.edges.length;
      return {
        state: isReached ? "taken" : "idle",
        badges: missed ? [html`<${Badge} tone="bad">${missed} not covered<//>`] : [],
        href: `#${prefix}${route("step", node.name)}`,
      };
    },
    arrow({ id, step }) {
      const edge = edges.find((one) => one.id === id);
      if (edge) return { state: edge.runs ? "taken" : "missed" };
      return { state: cases.some((one) => stepIn(one, step)?.taken[id]) ? "taken" : "idle" };
    },
  };
}
