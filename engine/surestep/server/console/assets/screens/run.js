/* One run as it goes on, and what can be done with it. */
import { act, withQuery } from "../api/client.js";
import { useAction, useLive } from "../api/hooks.js";
import { RunFigures, RunView } from "../run/run-view.js";
import { Absent, Failure, Input, link, onSubmit, Screen, useAbout } from "../shell/parts.js";
import { Ago } from "../shell/time.js";
import { Badge, Notice } from "../ui/components.js";
import { route } from "../ui/route.js";
import { html, useState } from "../ui/view.js";
import { WaitRow } from "./inbox.js";
import { SureButton } from "./replying.js";
import { Rerun } from "./rerun.js";

/** @import { RunPage } from "../api/data.js" */

/** @param {{id: string}} props */
export function Run({ id }) {
  /** @type {ReturnType<typeof useLive<RunPage>>} */
  const { data, error, refresh } = useLive(withQuery("console/run", { id }), (run) =>
    run.status === "running" ? 600 : run.canCancel ? 2000 : 10_000,
  );
  const action = useAction();
  const [panel, setPanel] = useState("");
  const { reveals } = useAbout();
  if (!data) return html`<${Absent} error=${error} />`;

  /** @param {"resume" | "cancel"} verb */
  const order = (verb) => action.run(() => act(id, verb).finally(refresh));
  /** @param {string} name */
  const opener = (name) => html`<button class="button" aria-expanded=${panel === name}
    onClick=${() => setPanel(panel === name ? "" : name)}>${name}…</button>`;
  const actions = html`
    ${data.canResume && html`<button class="button primary" onClick=${() => order("resume")}>Resume</button>`}
    ${opener("Rerun")}${opener("Compare")}
    ${
      data.canCancel &&
      html`<${SureButton} words="Cancel run" warning="Cancel this run? It cannot be resumed afterwards." onSure=${() => order("cancel")} />`
    }`;
  const below = html`<code>${id}</code>
    ${data.created && html`<span>Began <${Ago} at=${data.created} /></span>`}
    ${data.profile && html`<span>Profile ${data.profile}</span>`}`;
  return html`<${Screen} title=${data.workflow} width="wide" below=${below} actions=${actions} error=${error}
    beside=${html`<span role="status"><${Badge} status=${data.status} /></span>`}>
    <${Failure} error=${action.error} />
    ${panel === "Rerun" && html`<${Rerun} id=${id} run=${data} />`}
    ${panel === "Compare" && html`<${CompareWith} id=${id} family=${data.family} />`}
    ${data.status === "unattended" && html`<${Notice} tone="warn">No process is working on this run. Resume it to go on from where it stopped.<//>`}
    ${
      data.waits.length > 0 &&
      html`<ul class="card waits" aria-label="Waiting for a person" tabindex=${data.waits.length > 4 ? 0 : undefined}>
        ${data.waits.map((wait) => html`<${WaitRow} key=${wait.id} runId=${id} wait=${wait} />`)}
      </ul>`
    }
    <${RunFigures} data=${data.view} />
    <${RunView} data=${data.view} prefix=${route("runs", id)} />
    ${!reveals && html`<p class="hint">Prompts, vars and the text of exceptions are hidden. A server started with <code>--reveal</code> shows them.</p>`}
  <//>`;
}

/** @param {{id: string, family: string[]}} props */
function CompareWith({ id, family }) {
  const [other, setOther] = useState("");
  return html`<form class="card stack" onSubmit=${onSubmit(() => location.assign(link("compare", other.trim(), id)))}>
    <h2>Compare with another run</h2>
    ${
      family.length > 0 &&
      html`<div class="row">${family.map((one) => html`<a class="chip" href=${link("compare", one, id)}><code>${one}</code></a>`)}</div>`
    }
    <div class="controls">
      <${Input} label="The other run's id" required value=${other} onChange=${setOther} />
      <div><button class="button">Compare</button></div>
    </div>
  </form>`;
}
