/* One question, at an address that can be sent to someone. */
import { useLive } from "../api/hooks.js";
import { recall } from "../api/storage.js";
import { SchemaForm } from "../form/schema-form.js";
import { Absent, link, Screen } from "../shell/parts.js";
import { Prose } from "../shell/text.js";
import { Ago, Deadline } from "../shell/time.js";
import { Badge, Block, Message } from "../ui/components.js";
import { html, useEffect, useRef, useState } from "../ui/view.js";
import { Call, Decision } from "./approval.js";
import { Chat } from "./chat.js";
import { KINDS, WaitRow } from "./inbox.js";
import { draftKey, Ending, NameField, SureButton, useReply } from "./replying.js";

/** @import { Wait, WaitPage } from "../api/data.js" */
/** @import { Reply } from "./replying.js" */

/** @param {{runId: string, waitId: string}} props */
export function Question({ runId, waitId }) {
  const path = `console/wait?${new URLSearchParams({ run: runId, id: waitId })}`;
  /** @type {ReturnType<typeof useLive<WaitPage>>} */
  const { data, error, refresh } = useLive(path, ({ status }) => (status === "running" ? 400 : 2000));
  const reply = useReply(runId, refresh);
  if (!data) return html`<${Absent} error=${error} />`;
  const { wait } = data;
  const isOpen = [wait, ...data.turns].some(({ state }) => state === "open");
  const below = html`<span>${data.workflow} · ${wait.step}</span><span>Asked <${Ago} at=${wait.asked} /></span>
    <a href=${link("runs", runId)}>See the run</a><${CopyLink} />`;
  return html`<${Screen} title=${KINDS[wait.kind]} width="narrow" below=${below} error=${error}
    beside=${wait.state === "open" && html`<${Deadline} at=${wait.deadline} />`}>
    ${
      wait.kind === "chat"
        ? html`<${Chat} runId=${runId} page=${data} reply=${reply} />`
        : html`<${Single} runId=${runId} wait=${wait} reply=${reply} />`
    }
    ${!isOpen && html`<${Sequel} page=${data} />`}
    ${
      data.others.length > 0 &&
      html`<h2>${isOpen ? "Also waiting in this run" : "Next in this run"}</h2>
        <ul class="card waits">${data.others.map((one) => html`<${WaitRow} key=${one.id} runId=${runId} wait=${one} />`)}</ul>`
    }
  <//>`;
}

/** @param {{runId: string, wait: Wait, reply: Reply}} props */
function Single({ runId, wait, reply }) {
  const wasOpen = useRef(wait.state === "open").current;
  // An answer of one's own may show as given before its response has come.
  const isOpen = wait.state === "open" || reply.sending === wait.id;
  const fields = useRef(wait.form).current;
  const ending = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    if (wasOpen) ending.current?.focus();
  }, [isOpen]);
  const typed = recall("sessionStorage", draftKey(runId, wait.id))?.json;
  const decline = html`<${SureButton} words="Decline" warning="Decline this question? The run goes on without an answer."
    onSure=${() => reply.action.run(() => reply.send(wait.id))} />`;
  const form = wait.call
    ? html`<${Decision} runId=${runId} wait=${wait} reply=${reply} />`
    : html`<${SchemaForm} fields=${fields} keptAs=${draftKey(runId, wait.id)} label="Your answer" verb="Send answer"
        action=${reply.action} send=${(/** @type {string} */ json) => reply.send(wait.id, json)} buttons=${decline}>
        <${NameField} />
      <//>`;
  return html`<section class="card question">
    ${wait.call ? html`<${Call} wait=${wait} />` : html`<p class="asked"><${Prose} text=${wait.text} /></p>`}
    ${
      isOpen
        ? form
        : html`<div class="stack settled" tabindex="-1" ref=${ending}>
            <${Ending} wait=${wait} isOwn=${reply.isOwn(wait.id)} isLate=${wasOpen || Boolean(typed)} />
            ${wait.answer !== undefined && wait.kind !== "confirm" && html`<h2 class="eyebrow">The answer</h2><${Block} text=${wait.answer} />`}
            ${typed && html`<h2 class="eyebrow">What you had typed</h2><${Block} text=${typed} />`}
          </div>`
    }
  </section>`;
}

/** What has become of the run. @param {{page: WaitPage}} props */
const Sequel = ({ page }) => html`<div class="sequel">
  <p role="status">The run: <${Badge} status=${page.status} /> ${page.error && html`<${Message} text=${page.error} />`}</p>
  <a class="button" href=${link("inbox")}>Back to the inbox</a>
</div>`;

function CopyLink() {
  const [isCopied, setCopied] = useState(false);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(location.href);
      setCopied(true);
    } catch {
      // Plain HTTP on a network has no clipboard.
      prompt("The link to this question:", location.href);
    }
  };
  return html`<button class="link" aria-live="polite" onClick=${copy} onBlur=${() => setCopied(false)}>
    ${isCopied ? "Copied" : "Copy link"}
  </button>`;
}
