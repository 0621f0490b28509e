/* What every kind of question shares: sending a reply, and saying how a question ended. */
import { act } from "../api/client.js";
import { useAction } from "../api/hooks.js";
import { keep, recall, useKept } from "../api/storage.js";
import { Input, useAbout } from "../shell/parts.js";
import { Prose } from "../shell/text.js";
import { Ago } from "../shell/time.js";
import { Notice } from "../ui/components.js";
import { html, useState } from "../ui/view.js";

/** @import { Wait } from "../api/data.js" */

/** @param {string} runId @param {string} waitId */
export const draftKey = (runId, waitId) => `draft ${runId} ${waitId}`;

/** @param {string} runId @param {() => void} refresh */
export function useReply(runId, refresh) {
  const action = useAction();
  const [sending, setSending] = useState("");
  /** @param {string} waitId @param {string} [json] Without it, the question is declined. */
  async function send(waitId, json) {
    const named = JSON.stringify({ wait_id: waitId, by: recall("localStorage", "name") || null });
    const body = json === undefined ? named : `{"answer": ${json}, ${named.slice(1)}`;
    setSending(waitId);
    try {
      await act(runId, json === undefined ? "decline" : "answer", body);
      keep("sessionStorage", `sent ${runId} ${waitId}`, true);
      keep("sessionStorage", draftKey(runId, waitId), undefined);
    } finally {
      setSending("");
      refresh();
    }
  }
  /** @param {string} waitId */
  const isOwn = (waitId) => Boolean(recall("sessionStorage", `sent ${runId} ${waitId}`));
  return { action, send, sending, isOwn };
}

/** @typedef {ReturnType<typeof useReply>} Reply */

/** Behind a proxy that knows its users there is nothing to ask. */
export function NameField() {
  const [name, setName] = useKept("name", "", "localStorage");
  if (useAbout().namesUsers) return null;
  return html`<div class="slim"><${Input} label="Your name" placeholder="Optional, kept with the answer"
    autocomplete="name" maxlength="200" value=${name} onChange=${setName} /></div>`;
}

/** It asks first, as nothing undoes it. @param {{words: string, warning: string, onSure: () => void}} props */
export function SureButton({ words, warning, onSure }) {
  return html`<button type="button" class="button" onClick=${() => confirm(warning) && onSure()}>${words}</button>`;
}

/** @param {{wait: Wait, isOwn: boolean, isLate: boolean}} props `isLate`: this person was about to answer. */
export function Ending({ wait, isOwn, isLate }) {
  if (wait.state === "closed") return html`<${Notice}>The run was cancelled, so this needs no answer.<//>`;
  if (wait.state === "timeout") return html`<${Notice} tone="warn">Nobody answered before the deadline.<//>`;
  const who = isOwn
    ? "You"
    : wait.by
      ? html`<${Prose} text=${wait.by} />`
      : isLate
        ? "Someone else"
        : "Someone";
  const decided = wait.kind === "confirm" && (wait.answer === "true" ? "approved" : "denied");
  const isFirst = isLate && !isOwn;
  return html`<${Notice} tone=${isOwn ? "good" : isFirst ? "warn" : ""}>
    <b>${who} ${isFirst ? `answered first${decided || wait.state === "declined" ? `, and ${decided || "declined"} it` : ""}` : `${decided || wait.state} this`}</b>,${" "}
    <${Ago} at=${wait.ended} />.${isFirst && " Nothing of yours was taken."}
  <//>`;
}
