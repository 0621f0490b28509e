{
  const explorer = makeExplorer();
  const cases = data.workflows.flatMap((workflow) => workflow.cases);
  const hasFailed = (run) => run.passed === false;
  const missedOf = (edges) => edges.filter((edge) => !edge.runs);
  const covered = (total, missed) => percent(total ? 1 - missed / total : 1);
  const buttons = new Map();

  function open(workflow, run = null, step = null) {
    for (const [subject, button] of buttons)
      button.setAttribute("aria-current", subject === (run ?? workflow));
    explorer.show(run ? runView(workflow.graph, run) : coverageView(workflow), step);
  }

  function caseLink(workflow, run, step) {
    const click = () => {
      open(workflow, run, step);
      explorer.element.querySelector(".panel").focus();
    };
    return h("button.link", { click }, run.title);
  }

  function coverageView(workflow) {
    const edges = new Map(workflow.edges.map((edge) => [edge.id, edge]));
    const visitors = (name) => workflow.cases.filter((run) => run.steps.some((step) => step.name === name));
    const verdict = (edge) => (edge.runs ? pill(count(edge.runs, "case"), "path") : pill("no case", "bad"));
    const paint = {
      node(node) {
        const missed = missedOf(node.edges).length;
        const reached = visitors(node.name).length > 0 || missed < node.edges.length;
        return {
          state: reached ? "taken" : "idle",
          badges: missed ? [pill(`${missed} not covered`, "bad")] : [],
        };
      },
      edge({ id, step }) {
        if (edges.has(id)) return { state: edges.get(id).runs ? "taken" : "missed" };
        const taken = visitors(step).some((run) => run.steps.find((one) => one.name === step).taken[id]);
        return { state: taken ? "taken" : "idle" };
      },
    };
    function step(node) {
      const links = visitors(node.name).map((run) => h("li", caseLink(workflow, run, node.name)));
      return [
        node.edges.length > 0 && section("Routes and rules", edgeList(node.edges, verdict)),
        section("Cases that reach it", links.length ? h("ul.lines", links) : h("p.muted", "None.")),
      ];
    }
    function overview() {
      const missed = missedOf(workflow.edges);
      const failed = workflow.cases.filter(hasFailed);
      const failure = (run) => h("div.failure", caseLink(workflow, run), run.notes.map(block));
      const taken = workflow.edges.filter((edge) => edge.runs);
      return [
        h("header", h("h2", workflow.graph.name), h("p.muted", workflow.graph.file)),
        failed.length > 0 && section("Failed cases", failed.map(failure)),
        missed.length > 0 && section("Not covered", edgeList(missed, verdict)),
        taken.length > 0 && section("Covered", edgeList(taken, verdict)),
        !workflow.edges.length && h("p.notice", "It has no route, rule, degrade or on_error to cover."),
      ];
    }
    const legend = [
      ["taken", "covered"],
      ["missed", "not covered"],
      ["policy", "degrade or on_error"],
    ];
    return { graph: workflow.graph, paint, legend, step, overview };
  }

  function listing(workflow) {
    const entry = (selector, run, ...content) => {
      const button = h(`button.${selector}`, { click: () => open(workflow, run) }, content);
      buttons.set(run ?? workflow, button);
      return button;
    };
    const missed = missedOf(workflow.edges).length;
    const mark = (run) =>
      h(
        `span.mark.${hasFailed(run) ? "bad" : "good"}`,
        { role: "img", "aria-label": hasFailed(run) ? "failed" : "passed" },
        hasFailed(run) ? "✕" : "✓",
      );
    return h(
      "div",
      entry(
        "workflow",
        null,
        h("b", workflow.graph.name),
        pill(covered(workflow.edges.length, missed), missed ? "warn" : "good"),
      ),
      workflow.cases.map((run) => entry("case", run, mark(run), h("span", run.title))),
    );
  }

  const failed = cases.filter(hasFailed).length;
  const status = failed
    ? pill(`${number(failed)} failed`, "bad")
    : pill(cases.length ? "passed" : "no cases");
  document.body.classList.add("fixed");
  document.body.append(
    banner(
      "test",
      `${count(cases.length, "case")} of ${count(data.workflows.length, "workflow")}`,
      status,
      null,
      [
        ["Passed", `${number(cases.length - failed)} of ${number(cases.length)}`],
        ["Route coverage", covered(data.edges, data.missed)],
        ["Not covered", `${number(data.missed)} of ${number(data.edges)}`],
      ],
    ),
    h(
      "main",
      h("nav.cases", { "aria-label": "Workflows and cases" }, data.workflows.map(listing)),
      explorer.element,
    ),
  );
  const first =
    data.workflows.find((workflow) => workflow.cases.some(hasFailed)) ??
    data.workflows.find((workflow) => missedOf(workflow.edges).length) ??
    data.workflows[0];
  if (first) {
    open(first);
    buttons.get(first).parentNode.scrollIntoView({ block: "nearest" });
  }
}
