/* Draws a workflow. A `parallel` or `workflow` step holds a drawing of its own, which is laid out first. */
import { number } from "../ui/format.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "../ui/view.js";
import { layOut } from "./layout.js";

/** @import { Content } from "../ui/view.js" */
/** @import { Arrow, GraphNode, Level } from "./data.js" */
/**
 * @typedef {"idle" | "missed" | "taken"} State
 * @typedef {object} Paint How things look, and where they lead.
 * @property {(node: GraphNode) => {state: State, badges: Content[], href: string}} node
 * @property {(arrow: Arrow) => {state: State, times?: number}} arrow
 */

const SMALLEST_SCALE = 0.7;
const STATES = ["idle", "missed", "taken"];

/** @param {Level} level @returns {GraphNode[]} */
export const everyNode = (level) =>
  level.nodes.flatMap((node) => [node, ...(node.inner ? everyNode(node.inner) : [])]);

/** @param {{graph: Level, paint: Paint, chosen?: string, legend: [style: string, meaning: string][]}} props */
export function GraphView({ graph, paint, chosen, legend }) {
  const stage = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (stage.current);
    fit(element);
    const observer = new ResizeObserver(() => requestAnimationFrame(() => fit(element)));
    observer.observe(element);
    return () => observer.disconnect();
  }, [graph, paint]);
  useLayoutEffect(() => {
    if (stage.current) reveal(stage.current, chosen ? "[aria-current]" : ".sheet > .canvas > .start");
  }, [chosen]);
  return html`<div class="drawing pane" role="group" aria-label="Graph">
    <h2 class="pane-title">Graph</h2>
    <div class="stage" ref=${stage}>
      <div class="sheet"><${Canvas} level=${graph} paint=${paint} chosen=${chosen} /></div>
    </div>
    <p class="legend">${legend.map(([style, meaning]) => html`<span class=${style}>${meaning}</span>`)}</p>
  </div>`;
}

/** @param {HTMLElement} stage */
function fit(stage) {
  const sheet = /** @type {HTMLElement} */ (stage.firstElementChild);
  const canvas = /** @type {HTMLElement} */ (sheet.firstElementChild);
  const scale = Math.max(SMALLEST_SCALE, Math.min(1, (stage.offsetWidth - 28) / canvas.offsetWidth));
  canvas.style.transform = `scale(${scale})`;
  sheet.style.width = `${canvas.offsetWidth * scale}px`;
  sheet.style.height = `${canvas.offsetHeight * scale}px`;
}

/** Scrolls the stage, and not the page, to a box that is out of sight. @param {HTMLElement} stage @param {string} selector */
function reveal(stage, selector) {
  const [room, box] = [stage.getBoundingClientRect(), stage.querySelector(selector)?.getBoundingClientRect()];
  if (!box) return;
  const isStart = selector.endsWith(".start");
  if (isStart || box.left < room.left || box.right > room.right) {
    stage.scrollLeft += (box.left + box.right - room.left - room.right) / 2;
  }
  if (box.top < room.top || box.bottom > room.bottom) stage.scrollTop += box.top - room.top - room.height / 3;
}

/** @param {{level: Level, paint: Paint, chosen?: string}} props */
function Canvas({ level, paint, chosen }) {
  const canvas = useRef(/** @type {HTMLElement | null} */ (null));
  const [paths, setPaths] = useState(/** @type {ReturnType<typeof layOut>} */ (new Map()));
  const links = useMemo(() => linksOf(level, paint), [level, paint]);
  useLayoutEffect(() => setPaths(layOut(/** @type {HTMLElement} */ (canvas.current), links)), [links]);
  const drawn = links.toSorted((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
  return html`<div class="canvas" ref=${canvas}>
    <svg class="arrows" aria-hidden="true">
      ${drawn.map(
        ({ key, id, kind, state }) => html`
          <path class="line ${kind} ${state}" d=${paths.get(key)?.line} data-edge=${id} />
          <path class="head ${state}" d=${paths.get(key)?.head} />`,
      )}
    </svg>
    ${level.nodes.map((node, index) => html`<${StepBox} box="step${index}" ...${{ node, paint, chosen }} />`)}
    ${links.map(
      ({ key, source, target, state, ending, label, times = 0 }) => html`
        ${source === "start" && html`<span class="start ${state}" data-box="start" />`}
        ${ending && html`<span class="ending ${ending} ${state}" data-box=${target}>${ending}</span>`}
        ${
          (label || times > 1) &&
          html`<span class="label ${state}" data-box=${key} title=${label}>
            <span>${label}</span>${times > 1 && html`<b> ×${number(times)}</b>`}
          </span>`
        }`,
    )}
  </div>`;
}

/** @param {Level} level @param {Paint} paint */
function linksOf(level, paint) {
  // Keys are made here, because dagre keeps them in plain objects, where a step called `constructor` would clash.
  /** @param {string | null} name */
  const keyOf = (name) => `step${level.nodes.findIndex((node) => node.name === name)}`;
  const links = level.edges.map((arrow, index) => ({
    ...arrow,
    ...paint.arrow(arrow),
    key: `edge${index}`,
    source: keyOf(arrow.from),
    // Each way out has an ending of its own, which spares long arrows across the drawing.
    target: arrow.ending ? `end${index}` : keyOf(arrow.to),
  }));
  const first = level.nodes.find((node) => node.name === level.start);
  if (first) {
    const arrow = { id: "", kind: "begin", label: "", step: "", from: "", to: first.name, ending: null };
    const { state } = paint.node(first);
    links.push({ ...arrow, state, key: "begin", source: "start", target: keyOf(first.name) });
  }
  return links;
}

/** @param {{box: string, node: GraphNode, paint: Paint, chosen?: string}} props @returns {Content} */
function StepBox({ box, node, paint, chosen }) {
  const { state, badges, href } = paint.node(node);
  return html`<div class="node ${state} ${node.each ? "each" : ""} ${node.inner ? "group" : ""}" data-box=${box}>
    <a class="step" href=${href} data-step=${node.name} title=${node.description}
       aria-current=${node.name === chosen ? "true" : undefined}>
      <b>${node.label}</b>
      ${node.details.map((detail) => html`<small>${detail}</small>`)}
      ${badges.length > 0 && html`<span class="badges">${badges}</span>`}
      <span class="unseen">${state === "idle" ? "not reached" : "reached"}</span>
    </a>
    ${node.inner && html`<${Canvas} level=${node.inner} paint=${paint} chosen=${chosen} />`}
  </div>`;
}
