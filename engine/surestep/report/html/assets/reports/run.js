import { RunFigures, RunView } from "../run/run-view.js";
import { Badge } from "../ui/components.js";
import { html } from "../ui/view.js";
import { Banner, show } from "./page.js";

/** @param {{data: import("../run/data.js").RunData}} props */
function RunReport({ data }) {
  const { graph, run } = data;
  return html`<div class="report fixed">
    <${Banner} kind="run ${run.id}" title=${graph.name} status=${html`<${Badge} status=${run.status} />`}
        subtitle=${graph.description}>
      <${RunFigures} data=${data} />
    <//>
    <main><${RunView} data=${data} /></main>
  </div>`;
}

show(RunReport);
