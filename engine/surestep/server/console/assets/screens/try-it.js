/* Starting a run from a form. Under `ui`, the workflows and their findings follow the files. */
import { request, withQuery } from "../api/client.js";
import { useAction, useLive } from "../api/hooks.js";
import { useKept } from "../api/storage.js";
import { SchemaForm } from "../form/schema-form.js";
import { Absent, asOptions, link, Screen, Select, useAbout } from "../shell/parts.js";
import { Badge, Empty, Message, Notice } from "../ui/components.js";
import { count } from "../ui/format.js";
import { html } from "../ui/view.js";

/** @import { Field, Workflow } from "../api/data.js" */

/** @type {Field[]} */
const ANY_INPUT = [{ kind: "json", default: "{}", hint: "This workflow declares no input." }];

/** @param {{chosen?: string}} props */
export function TryIt({ chosen }) {
  const { isLocal } = useAbout();
  /** @type {ReturnType<typeof useLive<Workflow[]>>} */
  const { data, error } = useLive("console/workflows", () => (isLocal ? 1000 : 60_000));
  if (!data) return html`<${Absent} error=${error} />`;
  const workflow = data.find(({ key }) => key === chosen) ?? data[0];
  const below = `Start a run.${isLocal ? " Files are loaded again as you save them." : ""}`;
  return html`<${Screen} title="Try it" below=${below} error=${error}>
    ${
      workflow
        ? html`<div class="try">
            <nav aria-label="Workflows">${data.map((one) => html`<${Entry} key=${one.key} workflow=${one} isChosen=${one === workflow} />`)}</nav>
            <${Starter} key=${workflow.key} workflow=${workflow} />
          </div>`
        : html`<div class="card"><${Empty} title="There is no workflow here">
            Save one in this folder and it appears at once. <code>surestep init</code> writes a first one.
          <//></div>`
    }
  <//>`;
}

/** @param {{workflow: Workflow, isChosen: boolean}} props */
function Entry({ workflow: { key, name, findings }, isChosen }) {
  const own = findings.filter(({ severity }) => name || severity === "error");
  return html`<a href=${link("try", key)} aria-current=${isChosen ? "true" : undefined}>
    <span>${name ?? key}</span>
    ${own.length > 0 && html`<${Badge} tone=${name ? "warn" : "bad"}>${count(own.length, name ? "warning" : "error")}<//>`}
  </a>`;
}

/** @param {{workflow: Workflow}} props */
function Starter({ workflow: { key, name, description, form, profiles = [], profile: usual, findings } }) {
  const [kept, setProfile] = useKept(`profile ${key}`, "");
  const profile = profiles.includes(kept) ? kept : (usual ?? "");
  const action = useAction();
  /** @param {string} body */
  async function start(body) {
    const path = withQuery(`workflows/${encodeURIComponent(name ?? "")}/runs`, { wait: "false", profile });
    location.hash = link("runs", (await request(path, { method: "POST", body })).run_id);
  }
  return html`<section class="card question">
    <div class="stack">
      <div>
        <div class="row"><h2>${name ?? key}</h2>${name && name !== key && html`<code class="muted">${key}</code>`}</div>
        <p class="muted">${name ? description : "It can be run once its errors are fixed. What you typed is kept."}</p>
      </div>
      <div class="stack findings" role="status">${findings.map(
        ({ place, severity, message }) => html`<${Notice} tone=${severity === "error" ? "bad" : "warn"}>
          <div class="row"><b>${severity === "error" ? "Error" : "Warning"}</b><code class="muted">${place}</code></div>
          <${Message} text=${message} />
        <//>`,
      )}</div>
    </div>
    ${
      name &&
      html`<${SchemaForm} fields=${form ?? ANY_INPUT} keptAs="input ${key}" label="Input" verb="Start run" action=${action} send=${start}>
        ${
          profiles.length > 0 &&
          html`<div class="slim"><${Select} label="Profile" value=${profile} onChange=${setProfile}
            options=${[...(usual ? [] : [["", "None"]]), ...asOptions(profiles)]} /></div>`
        }
      <//>`
    }
  </section>`;
}
