/* Two runs side by side, with what differs marked. */
import { withQuery } from "../api/client.js";
import { useAction, useLive } from "../api/hooks.js";
import { Absent, Failure, link, Screen, useAbout } from "../shell/parts.js";
import { Badge, Figures, Fold } from "../ui/components.js";
import { count, dollars, number } from "../ui/format.js";
import { html } from "../ui/view.js";
import { rerunAndCompare } from "./rerun.js";

/** @import { Comparison, Section, Side } from "../api/data.js" */

const SIDES = ["A", "B"];

/** @param {{ids: string[]}} props */
export function Compare({ ids }) {
  /** @type {ReturnType<typeof useLive<Comparison>>} */
  const { data, error } = useLive(
    withQuery("console/comparison", { left: ids[0], right: ids[1] }),
    ({ sides }) => (sides.some(({ status }) => status === "running") ? 600 : 3000),
  );
  const action = useAction();
  const { canRerun } = useAbout();
  if (!data) return html`<${Absent} error=${error} />`;
  const differing = data.sections.filter(({ same }) => !same).length;
  const again = html`<button class="button" aria-disabled=${action.busy}
    onClick=${() => action.run(() => rerunAndCompare(ids[1]))}>Rerun B</button>`;
  return html`<${Screen} title="Compare" width="wide" error=${error} actions=${canRerun && again}
    below=${differing ? `The runs differ in ${count(differing, "place")}.` : "The runs do not differ."}>
    <${Failure} error=${action.error} />
    <div class="sides">${data.sides.map((side, index) => html`<${Head} side=${side} id=${ids[index]} name=${SIDES[index]} />`)}</div>
    ${data.sections.map((section) => html`<${Part} key=${section.name} section=${section} />`)}
    ${data.leftOut > 0 && html`<p class="muted">${count(data.leftOut, "more visit")} left out.</p>`}
  <//>`;
}

/** @param {{side: Side, id: string, name: string}} props */
function Head({ side: { workflow, status, profile, usage }, id, name }) {
  const figures = [
    ["Model calls", number(usage.model_calls)],
    usage.reused_calls > 0 && ["Reused", number(usage.reused_calls)],
    ["Tokens", number(usage.input_tokens + usage.output_tokens)],
    Boolean(usage.cost) && ["Cost", dollars(usage.cost ?? 0)],
    profile && ["Profile", profile],
  ];
  return html`<section class="card stack">
    <div>
      <div class="row"><h2>${name} · ${workflow}</h2><span role="status"><${Badge} status=${status} /></span></div>
      <a href=${link("runs", id)}><code>${id}</code></a>
    </div>
    <${Figures} figures=${figures} />
  </section>`;
}

/** @param {{section: Section}} props */
function Part({ section: { name, same, rows } }) {
  const table = html`<div class="stack">${rows.map(
    ({ label, sides }) =>
      html`<div class="sides">${sides.map(
        (pieces, side) => html`<div>
        <h3 class="eyebrow">${SIDES[side]} · ${label}</h3>
        <pre>${pieces.length ? pieces.map((piece) => marked(piece, side)) : html`<i class="muted">none</i>`}</pre>
      </div>`,
      )}</div>`,
  )}</div>`;
  return html`<section class="card difference">
    <div class="row"><h2>${name}</h2><${Badge} tone=${same ? "" : "warn"}>${same ? "same" : "differs"}<//></div>
    ${same ? html`<${Fold} summary="Show">${table}<//>` : table}
  </section>`;
}

/** @param {[string, boolean]} piece @param {number} side */
function marked([text, differs], side) {
  if (!differs) return text;
  return side ? html`<ins>${text}</ins>` : html`<del>${text}</del>`;
}
