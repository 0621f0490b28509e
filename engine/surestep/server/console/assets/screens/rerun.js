import { act } from "../api/client.js";
import { useAction } from "../api/hooks.js";
import { asOptions, Failure, link, onSubmit, Select, useAbout } from "../shell/parts.js";
import { Notice } from "../ui/components.js";
import { html, useState } from "../ui/view.js";

/** @import { RunPage } from "../api/data.js" */

/** Starts a new run on this one's input, and shows the two side by side. @param {string} id @param {object} [choices] */
export async function rerunAndCompare(id, choices = {}) {
  const { run_id } = await act(id, "rerun", JSON.stringify(choices));
  location.hash = link("compare", id, run_id);
}

/** @param {{id: string, run: RunPage}} props */
export function Rerun({ id, run }) {
  const { isLocal, canRerun } = useAbout();
  const [reuse, setReuse] = useState("");
  const [profile, setProfile] = useState("");
  const [repeatTools, setRepeatTools] = useState(false);
  const action = useAction();
  if (!canRerun) {
    return html`<${Notice}>A run on Temporal cannot be rerun. <a href=${link("try", run.workflow)}>Start a new one</a><//>`;
  }
  const choices = {
    fresh: reuse === "nothing",
    from_step: reuse.startsWith("before ") ? reuse.slice("before ".length) : null,
    profile: profile || null,
    repeat_tools: repeatTools,
  };
  const options = [
    ["", "Unchanged calls"],
    ...run.steps.map((step) => [`before ${step}`, `Those before ${step}`]),
    ["nothing", "Nothing"],
  ];
  return html`<form class="card stack" onSubmit=${onSubmit(() => action.run(() => rerunAndCompare(id, choices)))}>
    <div>
      <h2>Rerun</h2>
      <p class="muted">A new run on the same input, of the workflow as it is ${isLocal ? "on disk" : "served"} now.</p>
    </div>
    <div class="controls">
      <${Select} label="Reuse" value=${reuse} onChange=${setReuse} options=${options} />
      ${
        run.profiles.length > 0 &&
        html`<${Select} label="Profile" value=${profile} onChange=${setProfile}
          options=${[["", "As in this run"], ...asOptions(run.profiles)]} />`
      }
    </div>
    <label class="check">
      <input type="checkbox" checked=${repeatTools} onChange=${() => setRepeatTools(!repeatTools)} />
      Let tools with side effects run again
    </label>
    <${Failure} error=${action.error} />
    <div class="actions"><button class="button primary" aria-disabled=${action.busy}>Rerun and compare</button></div>
  </form>`;
}
