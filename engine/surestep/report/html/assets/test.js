{
  const explorer = makeExplorer();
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

  function status() {
    if (data.passed) return pill("passed");
    if (data.failed) return pill(`${number(data.failed)} failed`, "bad");
    return pill(data.cases ? "failed: coverage too low" : "failed: no cases", "bad");
  }

  const brokenFile = ({ file, notes }) =>
    h("div.failure", h("b", `No case of ${file} could run`), notes.map(block));
  const problems = [
    ...(data.unmet ? [h("div.failure", h("pre", data.unmet))] : []),
    ...data.brokenFiles.map(brokenFile),
  ];
  const measured = data.workflows.length > 0;
  document.body.classList.add("fixed");
  document.body.append(
    banner(
      "test",
      `${count(data.cases, "case")} of ${count(data.workflows.length, "workflow")}`,
      status(),
      data.keyword && `Selected by -k ${data.keyword}. ${count(data.notSelected, "case")} not selected.`,
      [
        ["Passed", `${number(data.cases - data.failed)} of ${number(data.cases)}`],
        measured && ["Route coverage", covered(data.edges, data.missed)],
        measured && ["Not covered", `${number(data.missed)} of ${number(data.edges)}`],
      ],
    ),
  );
  if (problems.length) document.body.append(h("section.problems", problems));
  const first =
    data.workflows.find((workflow) => workflow.cases.some(hasFailed)) ??
    data.workflows.find((workflow) => missedOf(workflow.edges).length) ??
    data.workflows[0];
  if (first) {
    const list = h("nav.cases", { "aria-label": "Workflows and cases" }, data.workflows.map(listing));
    document.body.append(h("main", list, explorer.element));
    open(first);
    buttons.get(first).parentNode.scrollIntoView({ block: "nearest" });
  }
}
