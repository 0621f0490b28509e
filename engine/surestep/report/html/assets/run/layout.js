/* Lays out one level of a graph. The browser measures its boxes; dagre places them and routes the arrows. */
import { Graph, layout } from "../vendor/dagre.js";

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {width: number, height: number}} Box
 * @typedef {{key: string, source: string, target: string}} Link
 */

const MARGIN = 12;

/**
 * Each child of the canvas with a `data-box` is placed: a link's label if it has that link's key, or else a node.
 * @param {HTMLElement} canvas
 * @param {Link[]} links
 * @returns {Map<string, {line: string, head: string}>} The paths of the arrows, by key.
 */
export function layOut(canvas, links) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ nodesep: 24, edgesep: 16, ranksep: 44, marginx: MARGIN, marginy: MARGIN });
  const elements = /** @type {HTMLElement[]} */ ([...canvas.querySelectorAll(":scope > [data-box]")]);
  const boxes = new Map(elements.map((element) => [element.dataset.box ?? "", element]));
  /** @param {HTMLElement} [element] */
  const size = (element) => ({ width: element?.offsetWidth ?? 0, height: element?.offsetHeight ?? 0 });
  const labels = new Set(links.map(({ key }) => key));
  const nodes = [...boxes].filter(([key]) => !labels.has(key));
  for (const [key, element] of nodes) graph.setNode(key, size(element));
  for (const { key, source, target } of links) {
    graph.setEdge(source, target, { ...size(boxes.get(key)), labelpos: "c" }, key);
  }
  layout(graph);

  for (const [key, element] of nodes) place(element, graph.node(key));
  Object.assign(canvas.style, { width: `${graph.graph().width}px`, height: `${graph.graph().height}px` });
  return new Map(
    links.map(({ key, source, target }) => {
      const placed = graph.edge(source, target, key);
      place(boxes.get(key), placed);
      return [key, arrow(source === target ? loop(graph.node(source), placed) : placed.points)];
    }),
  );
}

/** @param {HTMLElement | undefined} element @param {Box} box */
function place(element, { x, y, width, height }) {
  if (element) Object.assign(element.style, { left: `${x - width / 2}px`, top: `${y - height / 2}px` });
}

/**
 * dagre leaves room beside a step for a route back to it, but its points for that do not touch the step.
 * @param {Box} node
 * @param {Box} label
 */
function loop(node, label) {
  const [side, reach] = [node.x + node.width / 2, label.height / 2 + 16];
  return [
    { x: side, y: node.y - 10 },
    { x: label.x, y: node.y - reach },
    { x: label.x, y: node.y + reach },
    { x: side, y: node.y + 10 },
  ];
}

/** A smooth line along dagre's points, and its head. @param {Point[]} points */
function arrow(points) {
  const [last, tip] = points.slice(-2);
  const angle = Math.atan2(tip.y - last.y, tip.x - last.x);
  /** @param {number} distance */
  const back = (distance, turn = 0) =>
    `${tip.x - distance * Math.cos(angle + turn)},${tip.y - distance * Math.sin(angle + turn)}`;
  let line = `M${points[0].x},${points[0].y}`;
  for (let index = 1; index < points.length - 1; index++) {
    const [before, bend, after] = points.slice(index - 1, index + 2);
    /** @param {Point} other */
    const halfway = (other) => `${(bend.x + other.x) / 2},${(bend.y + other.y) / 2}`;
    line += `L${halfway(before)}Q${bend.x},${bend.y} ${halfway(after)}`;
  }
  return { line: `${line}L${back(7)}`, head: `M${back(1)}L${back(10, 0.42)}L${back(10, -0.42)}Z` };
}
