import { useKept } from "../api/storage.js";
import { Failure, onSubmit, onValue } from "../shell/parts.js";
import { Prose } from "../shell/text.js";
import { html, useEffect, useRef } from "../ui/view.js";
import { Ending, NameField, SureButton } from "./replying.js";

/** @import { Wait, WaitPage } from "../api/data.js" */
/** @import { Reply } from "./replying.js" */

/** The whole conversation, whichever of its turns the link names. @param {{runId: string, page: WaitPage, reply: Reply}} props */
export function Chat({ runId, page: { turns, status, said }, reply }) {
  const [draft, setDraft] = useKept(`chat ${runId} ${turns[0].id}`, { text: "", turn: "" });
  const last = turns[turns.length - 1];
  const open = last.state === "open" && !reply.isOwn(last.id) ? last : undefined;
  const goesOn = open || status === "running" || last.state === "open";
  const foot = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    foot.current?.scrollIntoView({ block: "nearest" });
  }, [turns.length, last.state]);

  const submit = () =>
    open &&
    draft.text.trim() &&
    reply.action.run(async () => {
      setDraft({ ...draft, turn: open.id });
      await reply.send(open.id, JSON.stringify(draft.text));
      setDraft(undefined);
    });
  /** On a phone, Enter is the only way to a new line. @param {KeyboardEvent} event */
  const submitByKey = (event) => {
    if (
      event.key !== "Enter" ||
      event.shiftKey ||
      event.isComposing ||
      matchMedia("(pointer: coarse)").matches
    )
      return;
    event.preventDefault();
    submit();
  };
  /** @param {string} text */
  const type = (text) => setDraft(text ? { text, turn: draft.turn || (open?.id ?? "") } : undefined);
  const overtaken = turns.find(
    ({ id, state }) => id === draft.turn && state !== "open" && id !== reply.sending,
  );

  return html`<section class="card chat">
    <div role="log" aria-label="Conversation">
      ${turns.map((turn) => html`<${Turn} key=${turn.id} turn=${turn} isOwn=${reply.isOwn(turn.id) || turn.id === reply.sending} />`)}
      ${!open && goesOn && html`<p class="muted">Writing…</p>`}
      ${!goesOn && said && said !== last.text && html`<${Said} who="Assistant" text=${said} />`}
    </div>
    ${overtaken && html`<div role="alert"><${Ending} wait=${overtaken} isOwn=${false} isLate /></div>`}
    ${!overtaken && last.state === "closed" && html`<${Ending} wait=${last} />`}
    ${
      (goesOn || draft.text) &&
      html`<form class="stack" onSubmit=${onSubmit(submit)}>
        ${!overtaken && html`<${Failure} error=${reply.action.error} />`}
        <div class="composer">
          <textarea aria-label="Your message" placeholder="Write a message" rows="2" dir="auto" value=${draft.text}
            readonly=${reply.action.busy} onInput=${onValue(type)} onKeyDown=${submitByKey} />
          <button class="button primary" disabled=${!open}>Send</button>
        </div>
        <div class="sequel">
          <${NameField} />
          ${
            open &&
            html`<${SureButton} words="End the chat" warning="End this chat? The run goes on without its result."
              onSure=${() => reply.action.run(() => reply.send(open.id))} />`
          }
        </div>
      </form>`
    }
    <div ref=${foot} />
  </section>`;
}

/** @param {{turn: Wait, isOwn: boolean}} props */
function Turn({ turn, isOwn }) {
  const who = turn.by ?? (isOwn ? "You" : "A person");
  return html`<${Said} who="Assistant" text=${turn.text} />
    ${turn.answer !== undefined && html`<${Said} who=${who} text=${turn.answer} side="person" />`}
    ${turn.state === "declined" && html`<p class="muted"><${Prose} text=${who} /> ended the chat.</p>`}`;
}

/** @param {{who: string, text: string, side?: string}} props */
const Said = ({ who, text, side = "" }) => html`<div class="said ${side}">
  <small class="muted"><${Prose} text=${who} /></small>
  <p><${Prose} text=${text} /></p>
</div>`;
