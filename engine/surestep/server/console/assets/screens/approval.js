/* A tool's call that a person must allow, or decide about after it was cut short. */
import { SchemaForm } from "../form/schema-form.js";
import { Failure } from "../shell/parts.js";
import { ExactJson, hasInvisible } from "../shell/text.js";
import { Notice } from "../ui/components.js";
import { html } from "../ui/view.js";
import { draftKey, NameField } from "./replying.js";

/** @import { Wait } from "../api/data.js" */
/** @import { Reply } from "./replying.js" */

/** @param {{wait: Wait & Required<Pick<Wait, "call">>}} props */
export function Call({ wait: { kind, call } }) {
  const tool = html`<code>${call.tool}</code>`;
  return html`<div class="stack">
    <div>
      <p class="asked">${
        kind === "confirm"
          ? html`Allow ${tool} to run with these arguments?`
          : html`${tool} was started with these arguments and gave no usable result. It may have had its effect.`
      }</p>
      ${call.description && html`<p class="muted">${call.description}</p>`}
    </div>
    <${ExactJson} json=${call.args} />
    ${
      hasInvisible(call.args) &&
      html`<${Notice} tone="warn">
        The arguments have characters that are invisible or change the direction of text. Each is shown by its code.
      <//>`
    }
  </div>`;
}

/** @param {{runId: string, wait: Wait, reply: Reply}} props */
export function Decision({ runId, wait, reply }) {
  /** @param {string} words @param {boolean} answer @param {string} [kind] */
  const button = (words, answer, kind = "") =>
    html`<button type="button" class="button ${kind}" aria-disabled=${reply.action.busy}
      onClick=${() => reply.action.run(() => reply.send(wait.id, String(answer)))}>${words}</button>`;
  if (wait.kind === "confirm") {
    return html`<div class="schema-form">
      <${NameField} />
      <${Failure} error=${reply.action.error} />
      <div class="actions">${button("Approve", true, "primary")}${button("Deny", false, "danger")}</div>
    </div>`;
  }
  return html`<${SchemaForm} fields=${[{ kind: "json" }]} keptAs=${draftKey(runId, wait.id)}
    label="Its result, if it succeeded" verb="It succeeded" action=${reply.action}
    send=${(/** @type {string} */ json) => reply.send(wait.id, `{"result": ${json}}`)}
    buttons=${[button("Run it again", true), button("Count it as failed", false, "danger")]}>
    <${NameField} />
  <//>`;
}
