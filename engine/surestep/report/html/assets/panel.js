/* The graph with a panel beside it, and what the panel says of one run. */

const OPEN_AT_ONCE = 3;

/**
 * Shows a `view`: {graph, paint, legend, overview(choose), step(node)}. The panel has the overview until a step
 * is chosen, and Escape brings it back.
 */
function makeExplorer() {
  const stage = h("div.stage");
  const legend = h("p.legend");
  const panel = h("aside.panel", { tabindex: "-1", "aria-label": "Details" });
  const element = h("div.explorer", h("section.drawing", { "aria-label": "Graph" }, stage, legend), panel);
  let view;

  function choose(name, event) {
    const node = everyNode(view.graph).find((one) => one.name === name);
    for (const button of stage.querySelectorAll("button.step")) {
      button.setAttribute("aria-pressed", button.dataset.step === name);
    }
    panel.replaceChildren(
      h("div", node ? [stepHeading(node, leave), view.step(node)] : view.overview(choose)),
    );
    panel.scrollTo(0, 0);
    if (event) panel.focus();
  }

  function leave() {
    stage.querySelector('[aria-pressed="true"]')?.focus();
    choose(null);
  }

  function show(next, step = null) {
    view = next;
    drawGraph(stage, view.graph, view.paint, choose);
    legend.replaceChildren(...view.legend.map(([style, meaning]) => h(`span.${style}`, meaning)));
    choose(step);
  }

  document.addEventListener("keydown", (event) => event.key === "Escape" && view && leave());
  window.addEventListener("resize", () => stage.fit?.());
  return { element, show };
}

function stepHeading(node, leave) {
  return h(
    "header",
    h("div.row", h("h2", node.name), h("button.link.back", { click: leave }, "← Overview")),
    h("p.muted", [...node.details, node.position].join(" · ")),
    node.description && h("p", node.description),
  );
}

function edgeList(edges, verdict) {
  const row = (edge) => h("li", h("div", h("code", edge.label), h("small.muted", edge.where)), verdict(edge));
  return h("ul.edges", edges.map(row));
}

function runView(graph, run) {
  const steps = new Map(run.steps.map((step) => [step.name, step]));
  const times = (step, id) => steps.get(step)?.taken[id] ?? 0;
  const paint = {
    node: ({ name }) => ({ state: steps.has(name) ? "taken" : "idle", badges: runBadges(steps.get(name)) }),
    edge({ step, id }) {
      return { state: times(step, id) ? "taken" : "idle", times: times(step, id) };
    },
  };
  function step(node) {
    const verdict = (edge) => {
      const taken = times(node.name, edge.id);
      if (edge.kind === "rule")
        return taken ? pill(`failed ×${number(taken)}`, "warn") : pill("never failed");
      return taken ? pill(taken > 1 ? `taken ×${number(taken)}` : "taken", "path") : pill("not taken");
    };
    return [
      steps.has(node.name) ? passes(steps.get(node.name)) : h("p.notice", "The run did not reach this step."),
      node.edges.length > 0 && section("Routes and rules", edgeList(node.edges, verdict)),
    ];
  }
  const legend = [
    ["taken", "taken"],
    ["idle", "not taken"],
    ["policy", "degrade or on_error"],
  ];
  return { graph, paint, legend, step, overview: (choose) => runOverview(run, choose) };
}

function runBadges(step) {
  if (!step) return [];
  const several = step.visits + step.items > 1;
  return [
    step.visits > 1 && pill(count(step.visits, "visit")),
    step.items > 0 && pill(count(step.items, "item")),
    ...step.marks.map(([mark, times]) => pill(several ? `${number(times)} ${mark}` : mark, TONES[mark])),
  ].filter(Boolean);
}

function passes(step) {
  if (step.passes.length === 1) return timeline(step.passes[0]);
  const first = step.passes.find((pass) => pass.mark && (pass.item || !step.items));
  const isOpen = (pass) =>
    step.passes.length <= OPEN_AT_ONCE || pass === first || (!pass.item && step.visits === 1);
  const summary = (pass) => [
    h("span", pass.label),
    pass.mark && pill(pass.mark),
    pass.item && h("code.muted", pass.item),
  ];
  const total = number(step.passes.length + step.leftOut);
  return [
    step.leftOut > 0 &&
      h(
        "p.notice",
        `${step.passes.length} of ${total} visits and items are shown: the first and the last of each outcome.`,
      ),
    step.passes
      .filter((pass) => pass.entries.length || step.visits > 1)
      .map((pass) =>
        fold(pass.item ? "pass.item" : "pass", summary(pass), () => timeline(pass), isOpen(pass)),
      ),
  ];
}

function timeline(pass) {
  if (!pass.entries.length) return h("p.muted", "Nothing more was recorded here.");
  const entry = ({ title, note, tone, parts }) =>
    h(`li.${tone}`, h("div.row", h("h3", title), note && h("small.muted", note)), parts.map(part));
  return h("ol.timeline", pass.entries.map(entry));
}

function part({ label, text, style = "" }) {
  if (style === "prose" || style === "aside") return h(`p.${style}`, data.texts[text]);
  if (style === "folded") return fold("extra", label, () => block(text));
  return h(`div.part.${style}`, h("span", label), block(text));
}

function runOverview(run, choose) {
  const result = run.result ?? {};
  const shown = (title, text) => text != null && section(title, block(text));
  const listed = (title, lines) => lines?.length > 0 && section(title, bullets(lines));
  const stop = (name) =>
    h(
      "li",
      typeof name === "number"
        ? `${number(name)} more`
        : h("button.link", { click: (event) => choose(name, event) }, name),
    );
  return [
    h(
      "header",
      h(
        "div.row",
        h("h2", run.passed === null ? "Overview" : run.title),
        run.passed !== null && verdictOf(run),
      ),
      h("p.muted", "Choose a step to see what happened there."),
    ),
    run.notes.length > 0 && h("section.failure", run.notes.map(block)),
    !run.result && h("p.notice", "This run has no result: it was stopped, or it is still running."),
    result.error != null && h("section.failure", h("h3", "Error"), block(result.error)),
    listed("Waiting for", result.waiting),
    listed("Warnings", result.warnings),
    result.path?.length > 0 && section("Path", h("ol.trail", result.path.map(stop))),
    run.result &&
      section(
        `Result: ${result.status}`,
        result.structured === null ? h("pre", "null") : block(result.structured),
      ),
    shown("Answer", result.answer),
    shown("Rejected reply", result.rejected),
    shown("Input", run.input),
    shown("Settings", run.settings),
  ];
}

const verdictOf = (run) => pill(run.passed === false ? "failed" : "passed");
