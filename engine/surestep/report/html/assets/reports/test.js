import { Section } from "../run/panel.js";
import { RunView } from "../run/run-view.js";
import { Badge, Block, Figures, Notice } from "../ui/components.js";
import { count, number, percent } from "../ui/format.js";
import { partsOf, route, useHash } from "../ui/route.js";
import { html, useLayoutEffect, useMemo, useRef } from "../ui/view.js";
import { CoverageView, missedOf } from "./coverage.js";
import { Banner, show } from "./page.js";

/** @import { Case, Suite, Workflow } from "./data.js" */

/** @param {number} total @param {number} missed */
const covered = (total, missed) => percent(total ? 1 - missed / total : 1);

/** @param {{data: Suite}} props */
function TestReport({ data }) {
  const { workflows, texts } = data;
  const [, file, kind, name] = partsOf(useHash()) ?? [];
  const workflow =
    workflows.find((one) => one.id === file) ??
    workflows.find((one) => one.cases.some(({ passed }) => !passed)) ??
    workflows.find((one) => missedOf(one.edges).length) ??
    workflows.at(0);
  const chosen = kind === "case" ? workflow?.cases.find((one) => one.id === name) : undefined;
  const figures = [
    ["Passed", `${number(data.cases - data.failed)} of ${number(data.cases)}`],
    workflow && ["Route coverage", covered(data.edges, data.missed)],
    workflow && ["Not covered", `${number(data.missed)} of ${number(data.edges)}`],
  ];
  return html`<div class="report fixed">
    <${Banner} kind="test" title="${count(data.cases, "case")} of ${count(workflows.length, "workflow")}"
        status=${html`<${Badge} tone=${data.passed ? "good" : "bad"}>${verdictOf(data)}<//>`}
        subtitle=${data.keyword && `Selected by -k ${data.keyword}. ${count(data.notSelected, "case")} not selected.`}>
      <${Figures} figures=${figures} />
    <//>
    <main class="suite">
      ${
        (data.unmet || data.brokenFiles.length > 0) &&
        html`<div class="problems stack" tabindex="0" role="group" aria-label="Problems">
          ${data.unmet && html`<${Notice} tone="bad">${data.unmet}<//>`}
          ${data.brokenFiles.map(
            ({ file, notes }) => html`<div class="failure">
              <b>No case of ${file} could run</b>${notes.map((note) => html`<${Block} text=${texts[note]} />`)}
            </div>`,
          )}
        </div>`
      }
      ${workflow && html`<${CaseList} workflows=${workflows} current=${chosen ?? workflow} />`}
      ${workflow && chosen && html`<${CaseView} key=${prefixOf(workflow, chosen)} ...${{ workflow, chosen, texts }} />`}
      ${
        workflow &&
        !chosen &&
        html`<${CoverageView} key=${workflow.id} workflow=${workflow} texts=${texts} prefixOf=${prefixOf} />`
      }
    </main>
  </div>`;
}

/** @param {Workflow} workflow @param {Case} [one] */
const prefixOf = (workflow, one) => route("workflow", workflow.id, ...(one ? ["case", one.id] : []));

/** @param {Suite} suite */
function verdictOf({ passed, failed, cases, interrupted }) {
  if (interrupted) return "interrupted";
  if (passed) return "passed";
  if (failed) return `${number(failed)} failed`;
  return cases ? "failed: coverage too low" : "failed: no cases";
}

/** @param {{workflows: Workflow[], current: Workflow | Case}} props */
function CaseList({ workflows, current }) {
  const list = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const link = /** @type {HTMLElement} */ (list.current?.querySelector("[aria-current]"));
    list.current?.scrollTo(0, link.offsetTop - 80);
  }, []);
  /** @param {Workflow | Case} subject */
  const mark = (subject) => (subject === current ? "true" : undefined);
  /** @param {Workflow} workflow */
  const listing = (workflow) => {
    const missed = missedOf(workflow.edges).length;
    return html`
      <a class="workflow" href="#${prefixOf(workflow)}" aria-current=${mark(workflow)}>
        <b>${workflow.graph.name}</b>
        <${Badge} tone=${missed ? "warn" : "good"}>${covered(workflow.edges.length, missed)}<//>
      </a>
      ${workflow.cases.map(
        (one) => html`<a class="case" href="#${prefixOf(workflow, one)}" aria-current=${mark(one)}>
          <span class="mark ${one.passed ? "good" : "bad"}" role="img" aria-label=${one.passed ? "passed" : "failed"}>
            ${one.passed ? "✓" : "✕"}
          </span>
          <span>${one.title}</span>
        </a>`,
      )}`;
  };
  return html`<nav class="cases" ref=${list} aria-label="Workflows and cases">${workflows.map(listing)}</nav>`;
}

/** @param {{workflow: Workflow, chosen: Case, texts: string[]}} props */
function CaseView({ workflow, chosen, texts }) {
  const { run, title, passed, notes } = chosen;
  const data = useMemo(() => ({ graph: workflow.graph, run, texts }), [workflow, run, texts]);
  const heading = html`
    <div class="row"><h2>${title}</h2><${Badge} status=${passed ? "passed" : "failed"} /></div>
    ${run && html`<p class="hint">The run's status is ${run.status}.</p>`}
    ${
      notes.length > 0 &&
      html`<${Section} title="Why it failed">
        <div class="failure">${notes.map((note) => html`<${Block} text=${texts[note]} />`)}</div>
      <//>`
    }`;
  if (!run) return html`<div class="card stack">${heading}</div>`;
  return html`<${RunView} data=${data} prefix=${prefixOf(workflow, chosen)} heading=${heading} />`;
}

show(TestReport);
