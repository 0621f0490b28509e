/* The list of runs. Its filters are in the address, so a view can be sent, and Back returns to it. */
import { withQuery } from "../api/client.js";
import { useLive } from "../api/hooks.js";
import { asOptions, Input, link, onSubmit, Pager, Screen, Select } from "../shell/parts.js";
import { Ago } from "../shell/time.js";
import { Badge, Empty, Table } from "../ui/components.js";
import { moment } from "../ui/format.js";
import { html, useMemo } from "../ui/view.js";

/** @import { ListedRun, Paged, Workflow } from "../api/data.js" */

const STATUSES = ["waiting", "running", "completed", "degraded", "failed", "cancelled"];
/** @type {[string, string][]} */
const SPANS = [
  ["", "At any time"],
  ["1", "In the last hour"],
  ["24", "In the last day"],
  ["168", "In the last week"],
  ["720", "In the last 30 days"],
  ["between", "Between…"],
];

/** @param {number} time */
const iso = (time) => new Date(time).toJSON();

/** @param {{query: URLSearchParams}} props */
export function Runs({ query }) {
  const { after, ...filters } = Object.fromEntries(query);
  const { id = "", workflow = "", status = "", hours = "", from = "", to = "" } = filters;
  const isBetween = hours === "between";
  const since = useMemo(
    () => iso(isBetween ? Date.parse(from) : Date.now() - Number.parseFloat(hours) * 3_600_000),
    [hours, from],
  );
  const until = isBetween ? iso(Date.parse(to)) : null;
  /** @type {ReturnType<typeof useLive<Paged<ListedRun>>>} */
  const { data, error } = useLive(
    withQuery("console/runs", { id: id.trim(), workflow, status, since, until, after }),
  );
  /** @type {ReturnType<typeof useLive<Workflow[]>>} */
  const { data: known } = useLive("console/workflows", () => 60_000);
  const names = [
    workflow,
    ...(known ?? []).map(({ name }) => name ?? ""),
    ...(data?.runs ?? []).map((run) => run.workflow),
  ];

  /** @param {string} name @returns {(value: string) => void} */
  const set = (name) => (value) => location.replace(withQuery(link("runs"), { ...filters, [name]: value }));
  const openFound = () => {
    const found = data?.runs.length === 1 ? data.runs[0].run_id : id.trim();
    if (found) location.hash = link("runs", found);
  };
  return html`<${Screen} title="Runs" below="The newest first." error=${error}>
    <form class="controls" role="search" onSubmit=${onSubmit(openFound)}>
      <${Input} label="Run id" type="search" placeholder="Or its beginning" spellcheck=${false} maxlength="200"
        autocapitalize="off" value=${id} onChange=${set("id")} />
      <${Select} label="Workflow" value=${workflow} onChange=${set("workflow")}
        options=${[["", "Any workflow"], ...asOptions([...new Set(names)].filter(Boolean).sort())]} />
      <${Select} label="Status" value=${status} onChange=${set("status")} options=${[["", "Any status"], ...asOptions(STATUSES)]} />
      <${Select} label="Changed" value=${hours} onChange=${set("hours")} options=${SPANS} />
      ${
        isBetween &&
        html`<${Input} label="From" type="datetime-local" value=${from} onChange=${set("from")} />
          <${Input} label="To" type="datetime-local" value=${to} onChange=${set("to")} />`
      }
      <button hidden>Open</button>
    </form>
    ${data && html`<div class="card runs"><${Found} runs=${data.runs} isFiltered=${String(query) !== ""} /></div>`}
    <${Pager} first=${withQuery(link("runs"), filters)} isFirst=${!after} onward="Older runs"
      next=${data?.next && withQuery(link("runs"), { ...filters, after: data.next })} />
  <//>`;
}

/** @param {{runs: ListedRun[], isFiltered: boolean}} props */
function Found({ runs, isFiltered }) {
  if (!runs.length) {
    return isFiltered
      ? html`<${Empty} title="No run matches"><a href=${link("runs")}>Clear the filters</a><//>`
      : html`<${Empty} title="No runs yet">Each run appears here as it begins. <a href=${link("try")}>Try a workflow</a><//>`;
  }
  const rows = runs.map((run) => [
    html`<a href=${link("runs", run.run_id)}><code>${run.run_id}</code></a>`,
    run.workflow,
    html`<${Badge} status=${run.status} />`,
    moment(run.created),
    html`<${Ago} at=${run.updated} />`,
  ]);
  return html`<${Table} heads=${["Run", "Workflow", "Status", "Began", "Changed"]} rows=${rows} numeric=${2} />`;
}
