/* A form for a schema. The server judges the value, and its refusals are shown at their fields. */
import { Refusal } from "../api/client.js";
import { useKept } from "../api/storage.js";
import { Failure, onSubmit } from "../shell/parts.js";
import { count } from "../ui/format.js";
import { html, useEffect, useRef, useState } from "../ui/view.js";
import { isWithin, written } from "./draft.js";
import { AnyField, FormContext } from "./fields.js";
import { read } from "./from-json.js";

/** @import { Field } from "../api/data.js" */
/** @import { Action } from "../api/hooks.js" */
/** @import { Content } from "../ui/view.js" */
/** @import { Draft } from "./draft.js" */

/**
 * What is kept of a form. `typedJson` is there only from an edit in the JSON view until the way back to the fields.
 * @typedef {{draft?: Draft, typedJson?: string, isJson?: boolean, json?: string}} Kept
 */

/** @type {Field[]} */
const AS_JSON = [{ kind: "json" }];
const LOSS = "The form cannot show all of this JSON. Go back to it, and lose the rest?";

/**
 * @param {{fields: Field[], keptAs: string, label: string, verb: string, action: Action,
 *   send: (json: string) => Promise<unknown>, buttons?: Content, children?: Content}} props
 */
export function SchemaForm({ fields, keptAs, label, verb, action, send, buttons, children }) {
  const [kept, keep] = useKept(keptAs, /** @type {Kept} */ ({}));
  const [edited, setEdited] = useState(/** @type {string[]} */ ([]));
  const form = useRef(/** @type {HTMLFormElement | null} */ (null));
  const shown = kept.isJson ? AS_JSON : fields;
  const draft = kept.isJson ? (kept.typedJson ?? written(fields, kept.draft).json) : kept.draft;
  const { json, problems, paths } = written(shown, draft);

  const refused = (action.error?.problems ?? []).map(({ path, message }) => {
    const at = paths.filter((one) => isWithin(path, one)).sort((a, b) => b.length - a.length)[0];
    const rest = path.slice(at.length).replace(/^\./, "");
    return { at, message: rest ? `${rest}: ${message}` : asSentence(message) };
  });
  const standing = refused.filter(({ at }) => !edited.some((path) => (path ? isWithin(at, path) : !at)));
  /** @param {string} path */
  const problemsAt = (path) => standing.filter(({ at }) => at === path).map(({ message }) => message);

  useEffect(() => {
    const first = form.current?.querySelector("[data-refused]");
    const control = first?.querySelector("input, select, textarea, button") ?? first;
    if (control instanceof HTMLElement) control.focus();
  }, [action.error]);

  /** @param {Draft} own @param {string} path */
  const change = (own, path) => {
    const part = kept.isJson ? { typedJson: String(own) } : { draft: own };
    keep({ ...kept, ...part, json: written(shown, own).json });
    if (!edited.includes(path)) setEdited([...edited, path]);
  };
  const switchView = () => {
    if (kept.typedJson === undefined) return keep({ ...kept, isJson: !kept.isJson });
    const { draft: own = kept.draft, isWhole } = read(fields, kept.typedJson);
    if (isWhole || confirm(LOSS)) keep({ draft: own, json: written(fields, own).json });
  };
  const submit = () =>
    action.run(async () => {
      setEdited([]);
      if (problems.length || json === undefined) throw new Refusal(422, "", problems);
      await send(json);
    });
  /** @param {KeyboardEvent} event */
  const submitByKey = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit();

  const whole = shown[0].kind === "object" ? problemsAt("").map((message) => ({ path: "", message })) : [];
  const summary = new Refusal(
    422,
    `This was not taken. There ${standing.length > 1 ? "are" : "is"} ${count(standing.length, "problem")} to fix.`,
    whole,
  );
  return html`<form class="schema-form" ref=${form} noValidate onSubmit=${onSubmit(submit)} onKeyDown=${submitByKey}>
    <${FormContext.Provider} value=${{ fields: shown, problemsAt }}>
      <${AnyField} key=${kept.isJson} place=${0} path="" label=${label} depth=${0} isRequired draft=${draft} onChange=${change} />
    <//>
    ${children}
    <${Failure} error=${refused.length ? standing.length > 0 && summary : action.error} />
    <div class="actions">
      <button class="button primary" aria-disabled=${action.busy}>${verb}</button>
      ${buttons}
      ${
        (kept.isJson || !["json", "text"].includes(fields[0].kind)) &&
        html`<button type="button" class="switch" onClick=${switchView}>
          ${kept.isJson ? "Back to the form" : "Edit as JSON"}
        </button>`
      }
    </div>
  </form>`;
}

/** The server's "is missing" follows a field's name. @param {string} message */
function asSentence(message) {
  const sentence = message.replace(/^(?=(is|must|has|does) )/, "This ");
  return /[.!?]$/.test(sentence) ? sentence : `${sentence}.`;
}
