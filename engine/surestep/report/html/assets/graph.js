/*
 * Draws a workflow. Steps and labels are HTML, so the browser measures them; dagre places them and routes the
 * arrows. A `parallel` or `workflow` step holds a drawing of its own, laid out first.
 *
 * A `paint` says how things look: paint.node(node) gives {state, badges}, and paint.edge(edge) gives
 * {state, times}. A state is "taken", "idle" or "missed".
 */

const MARGIN = 14;
const SMALLEST_SCALE = 0.7;
const LARGEST_SCALE = 1.15;
const STATES = ["idle", "missed", "taken"];

function drawGraph(stage, graph, paint, choose) {
  const sheet = h("div.sheet");
  stage.replaceChildren(sheet);
  const canvas = drawLevel(sheet, graph, paint, choose);
  const { offsetWidth: width, offsetHeight: height } = canvas;
  stage.fit = () => {
    const room = Math.min((stage.offsetWidth - 48) / width, (stage.offsetHeight - 48) / height);
    const scale = Math.max(SMALLEST_SCALE, Math.min(LARGEST_SCALE, room));
    canvas.style.transform = `scale(${scale})`;
    Object.assign(sheet.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  };
  stage.fit();
  const start = canvas.querySelector(":scope > .start");
  stage.scrollTo(
    start.getBoundingClientRect().left - sheet.getBoundingClientRect().left - stage.offsetWidth / 2,
    0,
  );
}

function drawLevel(parent, graph, paint, choose) {
  const arrows = h("svg.arrows", { "aria-hidden": "true" });
  const canvas = h("div.canvas", arrows);
  parent.append(canvas);
  const layout = new dagre.graphlib.Graph({ multigraph: true });
  layout.setGraph({ nodesep: 28, edgesep: 20, ranksep: 48, marginx: MARGIN, marginy: MARGIN });

  // Keys are made here, because dagre keeps them in plain objects, where a step called `constructor` would clash.
  const keys = new Map(graph.nodes.map((node, index) => [node.name, `step${index}`]));
  const edges = graph.edges.map((edge, index) => ({ ...edge, ...paint.edge(edge), key: `edge${index}` }));
  const boxes = new Map();
  const add = (key, element) => boxes.set(key, canvas.appendChild(element));
  for (const node of graph.nodes) {
    add(keys.get(node.name), stepBox(node, paint, choose));
    if (node.inner) drawLevel(canvas.lastChild, node.inner, paint, choose);
  }
  if (graph.start !== null) {
    const { state } = paint.node(graph.nodes.find((node) => node.name === graph.start));
    add("start", h(`span.start.${state}`, { title: "start" }));
    edges.push({ key: "begin", source: "start", to: graph.start, kind: "start", state });
  }
  for (const edge of edges) {
    edge.source ??= keys.get(edge.from);
    // Each way out has an ending of its own, which spares long arrows across the drawing.
    edge.target = edge.ending ? `${edge.key}end` : keys.get(edge.to);
    if (edge.ending) add(edge.target, h(`span.ending.${edge.ending}.${edge.state}`, edge.ending));
    if (edge.label || edge.times > 1) edge.element = canvas.appendChild(edgeLabel(edge));
  }

  const size = (element) => ({ width: element?.offsetWidth ?? 0, height: element?.offsetHeight ?? 0 });
  for (const [key, element] of boxes) layout.setNode(key, size(element));
  for (const edge of edges) {
    layout.setEdge(edge.source, edge.target, { ...size(edge.element), labelpos: "c" }, edge.key);
  }
  dagre.layout(layout);

  for (const [key, element] of boxes) place(element, layout.node(key));
  for (const edge of edges.sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state))) {
    const placed = layout.edge(edge.source, edge.target, edge.key);
    if (edge.element) place(edge.element, placed);
    const points = edge.source === edge.target ? loop(layout.node(edge.source), placed) : placed.points;
    arrows.append(...arrow(edge, points));
  }
  Object.assign(canvas.style, { width: `${layout.graph().width}px`, height: `${layout.graph().height}px` });
  return canvas;
}

function place(element, { x, y, width, height }) {
  Object.assign(element.style, { left: `${x - width / 2}px`, top: `${y - height / 2}px` });
}

function stepBox(node, paint, choose) {
  const { state, badges } = paint.node(node);
  const button = h(
    "button.step",
    { "data-step": node.name, title: node.description, click: (event) => choose(node.name, event) },
    h("b", node.label),
    node.details.map((detail) => h("small", detail)),
    badges.length > 0 && h("span.badges", badges),
    h("span.unseen", state === "idle" ? "not reached" : "reached"),
  );
  return h(`div.node.${state}.${node.each ? "each" : ""}.${node.inner ? "group" : ""}`, button);
}

function edgeLabel(edge) {
  const times = edge.times > 1 && h("b", ` ×${number(edge.times)}`);
  return h(`span.label.${edge.state}`, { title: edge.label }, h("span", edge.label), times);
}

/** dagre leaves room beside a step for a route back to it, but its points for that do not touch the step. */
function loop(node, label) {
  const [side, reach] = [node.x + node.width / 2, label.height / 2 + 16];
  return [
    { x: side, y: node.y - 10 },
    { x: label.x, y: node.y - reach },
    { x: label.x, y: node.y + reach },
    { x: side, y: node.y + 10 },
  ];
}

/** A smooth line along dagre's points, and its head. */
function arrow(edge, points) {
  const [last, tip] = points.slice(-2);
  const angle = Math.atan2(tip.y - last.y, tip.x - last.x);
  const back = (distance, turn = 0) =>
    `${tip.x - distance * Math.cos(angle + turn)},${tip.y - distance * Math.sin(angle + turn)}`;
  let line = `M${points[0].x},${points[0].y}`;
  for (let index = 1; index < points.length - 1; index++) {
    const [before, bend, after] = points.slice(index - 1, index + 2);
    const halfway = (other) => `${(bend.x + other.x) / 2},${(bend.y + other.y) / 2}`;
    line += `L${halfway(before)}Q${bend.x},${bend.y} ${halfway(after)}`;
  }
  return [
    h(`path.line.${edge.kind}.${edge.state}`, { d: `${line}L${back(7)}`, "data-edge": edge.id }),
    h(`path.head.${edge.state}`, { d: `M${back(1)}L${back(10, 0.42)}L${back(10, -0.42)}Z` }),
  ];
}

function everyNode(graph) {
  return graph.nodes.flatMap((node) => [node, ...(node.inner ? everyNode(node.inner) : [])]);
}
