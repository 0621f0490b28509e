import { withQuery } from "../api/client.js";
import { useLive } from "../api/hooks.js";
import { Absent, link, Pager, Screen } from "../shell/parts.js";
import { Prose } from "../shell/text.js";
import { Ago, Deadline } from "../shell/time.js";
import { Badge, Empty } from "../ui/components.js";
import { count } from "../ui/format.js";
import { html } from "../ui/view.js";

/** @import { Paged, Preview, WaitingRun } from "../api/data.js" */

export const KINDS = { ask: "Question", chat: "Chat", confirm: "Approval", interrupted: "Interrupted call" };

/** @param {{after: string | null}} props */
export function Inbox({ after }) {
  /** @type {ReturnType<typeof useLive<Paged<WaitingRun>>>} */
  const { data, error } = useLive(withQuery("console/inbox", { after }));
  if (!data) return html`<${Absent} error=${error} />`;
  const waits = data.runs
    .flatMap((run) => run.waits.map((wait) => ({ run, wait })))
    .sort((a, b) => Date.parse(a.wait.asked) - Date.parse(b.wait.asked));
  return html`<${Screen} title="Inbox" below="What waits for a person, oldest first." error=${error}>
    ${
      waits.length
        ? html`<ul class="card waits">${waits.map(
            ({ run, wait }) =>
              html`<${WaitRow} key="${run.run_id} ${wait.id}" runId=${run.run_id} wait=${wait} run=${run} />`,
          )}</ul>`
        : html`<div class="card"><${Empty} title="Nothing is waiting">
            When a run asks a question, needs an approval or opens a chat, it appears here.${" "}
            <a href=${link("try")}>Try a workflow</a>
          <//></div>`
    }
    ${data.runs.map(
      (run) =>
        run.more > 0 &&
        html`<p><a href=${link("runs", run.run_id)}>A run of ${run.workflow} has ${count(run.more, "more question")}</a></p>`,
    )}
    <${Pager} first=${link("inbox")} isFirst=${!after} onward="Later questions"
      next=${data.next && withQuery(link("inbox"), { after: data.next })} />
  <//>`;
}

/** @param {{runId: string, wait: Preview, run?: WaitingRun}} props */
export const WaitRow = ({ runId, wait, run }) => html`<li><a href=${link("inbox", runId, wait.id)}>
  <span class="kind"><${Badge} tone=${{ ask: "wait", chat: "accent", confirm: "warn", interrupted: "bad" }[wait.kind]}>${KINDS[wait.kind]}<//></span>
  <span class="what">
    <span class="text"><${Prose} text=${wait.text} /></span>
    <small class="muted">${run && `${run.workflow} · `}${wait.step}${run?.input && html` · <${Prose} text=${run.input} />`}</small>
  </span>
  <span class="when"><${Deadline} at=${wait.deadline} /><small class="muted"><${Ago} at=${wait.asked} /></small></span>
</a></li>`;
