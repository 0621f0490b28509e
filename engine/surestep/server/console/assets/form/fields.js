/* A control for each kind of field. */
import { onValue } from "../shell/parts.js";
import { Message } from "../ui/components.js";
import { createContext, html, useContext, useId } from "../ui/view.js";
import { fieldAt, isAlwaysSent, itemsOf, partOf, pathTo, recordOf, textOf, withPart } from "./draft.js";
import { draftOf } from "./from-json.js";

/** @import { Field, Option } from "../api/data.js" */
/** @import { Content } from "../ui/view.js" */
/** @import { Draft } from "./draft.js" */

/**
 * @typedef {object} Place
 * @property {number} place Of the field in the form.
 * @property {string} path
 * @property {string} label
 * @property {number} depth
 * @property {boolean} isRequired
 * @property {boolean} [isWay] It is the chosen way of a union, which shows their problems.
 * @property {Draft} draft
 * @property {(draft: Draft, path: string) => void} onChange `path` is the place that was edited.
 */
/** @template {Field["kind"]} Kind @typedef {Place & {field: Field & {kind: Kind}, isNeeded: boolean}} Props */

const MOST_RADIOS = 4;

export const FormContext = createContext({
  fields: /** @type {Field[]} */ ([]),
  problemsAt: /** @type {(path: string) => string[]} */ (() => []),
});

/** @param {Place} props @returns {Content} */
export function AnyField(props) {
  const { fields } = useContext(FormContext);
  const field = fieldAt(fields, props.place, props.depth);
  // An untouched field shows its default.
  const draft = props.draft ?? (field.default && draftOf(fields, props.place, field.default, props.depth));
  const label =
    props.depth && !props.isWay && !props.path.endsWith("]") ? (field.title ?? props.label) : props.label;
  const Control = {
    object: Members,
    list: Items,
    union: Ways,
    choice: Choice,
    text: Typed,
    number: Typed,
    json: Typed,
  }[field.kind];
  return html`<${Control} ...${props} field=${field} label=${label} draft=${draft}
    isNeeded=${isAlwaysSent(field, props.isRequired) && !field.nullable} />`;
}

/** `due_date` and `dueDate` are "Due date". @param {string} name */
function inWords(name) {
  const words = name
    .replace(/_+/g, " ")
    .replace(/(?<=\p{Ll})\p{Lu}(?=\p{Ll})/gu, (one) => ` ${one.toLowerCase()}`);
  return words.trim().replace(/^./u, (first) => first.toUpperCase()) || JSON.stringify(name);
}

/** A field's name, help and problems, and the attributes that tie its control to them. @param {Props<Field["kind"]>} props */
function useParts({ field, path, label, isNeeded, isWay, depth }) {
  const id = useId();
  const { problemsAt } = useContext(FormContext);
  // The problems of a whole object are listed below the form.
  const problems = isWay || (!depth && field.kind === "object") ? [] : problemsAt(path);
  const help = [field.description, field.hint].filter(Boolean).join(" · ");
  return {
    id,
    name: html`${label}${!isNeeded && html`<span class="optional"> optional</span>`}`,
    help: help && html`<p class="hint" id="${id}-help">${help}</p>`,
    errors: html`<div id="${id}-errors" class="errors">${problems.map(
      (problem) => html`<p class="error"><${Message} text=${problem} /></p>`,
    )}</div>`,
    ties: {
      "aria-describedby": `${help ? `${id}-help ` : ""}${id}-errors`,
      "data-path": path,
      "data-refused": problems.length > 0 || undefined,
    },
    state: { "aria-invalid": problems.length > 0, "aria-required": isNeeded },
  };
}

/** @param {Props<"text" | "number" | "json">} props */
function Typed(props) {
  const { field, draft, path, onChange } = props;
  const { id, name, help, errors, ties, state } = useParts(props);
  const shared = {
    id,
    ...ties,
    ...state,
    value: textOf(draft),
    onInput: onValue((text) => onChange(text, path)),
  };
  let control = html`<textarea class="json" rows="3" spellcheck=${false} autocapitalize="off" placeholder="JSON" ...${shared} />`;
  if (field.kind === "number") {
    // A number field would round, and drop what it cannot read.
    control = html`<input class="short" autocomplete="off" ...${shared} />`;
  } else if (field.kind === "text" && field.format === "date") {
    control = html`<input class="short" type="date" ...${shared} />`;
  } else if (field.kind === "text") {
    const mode = field.format === "email" ? "email" : field.format === "uri" ? "url" : undefined;
    control = field.long
      ? html`<textarea class=${props.depth ? "" : "tall"} rows="2" dir="auto" ...${shared} />`
      : html`<input dir="auto" inputmode=${mode} ...${shared} />`;
  }
  return html`<div class="field"><label for=${id}>${name}</label>${help}${control}${errors}</div>`;
}

/** @param {Props<"choice">} props */
function Choice(props) {
  const { field, draft, path, onChange } = props;
  return html`<${Picker} ...${props} options=${field.options} chosen=${textOf(draft)}
    onPick=${(/** @type {string} */ json) => onChange(json, path)} />`;
}

/** @param {Props<"choice" | "union"> & {options: Option[], chosen: string, onPick: (json: string) => void}} props */
function Picker(props) {
  const { options, chosen, onPick, isNeeded } = props;
  const { id, name, help, errors, ties, state } = useParts(props);
  if (options.length > MOST_RADIOS) {
    return html`<div class="field"><label for=${id}>${name}</label>${help}
      <select id=${id} ...${ties} ...${state} value=${chosen} onChange=${onValue(onPick)}>
        <option value="">${isNeeded ? "Choose…" : "None"}</option>
        ${options.map(({ label, json }) => html`<option value=${json}>${label}</option>`)}
      </select>${errors}
    </div>`;
  }
  return html`<fieldset class="field" role="radiogroup" ...${ties} ...${state}><legend>${name}</legend>${help}
    <div class="options">
      ${options.map(
        ({ label, json }) => html`<label class="option">
          <input type="radio" name=${id} checked=${json === chosen} onChange=${() => onPick(json)} />${label}
        </label>`,
      )}
      ${!isNeeded && chosen && html`<button type="button" class="button small" onClick=${() => onPick("")}>Clear</button>`}
    </div>${errors}
  </fieldset>`;
}

/** @param {Props<"object">} props */
function Members(props) {
  const { field, draft, path, depth, label, isNeeded, isWay, onChange } = props;
  const { name, help, errors, ties } = useParts(props);
  const isPresent = isNeeded || recordOf(draft);
  const members =
    isPresent &&
    field.members.map(
      (member) =>
        member.fixed === undefined &&
        html`<${AnyField} key=${member.name} place=${member.field} path=${pathTo(path, member.name)}
          label=${inWords(member.name)} depth=${depth + 1} isRequired=${member.required}
          draft=${partOf(draft, member.name)}
          onChange=${(/** @type {Draft} */ part, /** @type {string} */ at) => onChange(withPart(draft, member.name, part), at)} />`,
    );
  if (isWay || (!depth && isNeeded)) return html`<div class="members">${help}${members}</div>`;
  return html`<fieldset class="field" ...${ties}><legend>${name}</legend>${help}
    ${members && html`<div class="members nested">${members}</div>`}
    ${
      !isNeeded &&
      html`<button type="button" class="button small" onClick=${() => onChange(isPresent ? "" : {}, path)}>
        ${isPresent ? "Remove" : "Add"}<span class="unseen"> ${label}</span>
      </button>`
    }
    ${errors}
  </fieldset>`;
}

/** @param {Props<"list">} props */
function Items(props) {
  const { field, draft, path, depth, label, isNeeded, onChange } = props;
  const { id, name, help, errors, ties } = useParts(props);
  const items = itemsOf(field, draft, isNeeded);
  /** @param {number} index */
  const remove = (index) => {
    onChange(items.toSpliced(index, 1), path);
    document.getElementById(id)?.focus();
  };
  const add = () => {
    onChange([...items, null], pathTo(path, items.length));
    const newest = ":scope > .item:last-of-type :is(input, select, textarea, button)";
    /** @type {() => HTMLElement | null | undefined} */
    const control = () =>
      document.getElementById(id)?.querySelector(":scope > .items")?.querySelector(newest);
    queueMicrotask(() => control()?.focus());
  };
  return html`<fieldset class="field" id=${id} tabindex="-1" ...${ties}><legend>${name}</legend>${help}
    <div class="items">${items.map(
      (item, index) => html`<div class="item">
        <${AnyField} place=${field.item} path=${pathTo(path, index)} label="Item ${index + 1}" depth=${depth + 1}
          isRequired draft=${item}
          onChange=${(/** @type {Draft} */ own, /** @type {string} */ at) => onChange(items.with(index, own), at)} />
        <button type="button" class="remove" onClick=${() => remove(index)}>
          Remove<span class="unseen"> item ${index + 1} of ${label}</span>
        </button>
      </div>`,
    )}</div>
    ${
      items.length < (field.most ?? Number.POSITIVE_INFINITY) &&
      html`<button type="button" class="button small" onClick=${add}>Add an item<span class="unseen"> to ${label}</span></button>`
    }
    ${errors}
  </fieldset>`;
}

/** Each way keeps its own draft, so that trying another loses nothing. @param {Props<"union">} props */
function Ways(props) {
  const { field, draft, path, depth, onChange } = props;
  const chosen = String(partOf(draft, "way") ?? "");
  const way = field.ways[Number.parseInt(chosen, 10)];
  return html`<div class="union">
    <${Picker} ...${props} options=${field.ways.map(({ label }, index) => ({ label, json: String(index) }))}
      chosen=${chosen} onPick=${(/** @type {string} */ index) => onChange(withPart(draft, "way", index), path)} />
    ${
      way &&
      html`<div class="nested"><${AnyField} key=${chosen} place=${way.field} path=${path} label=${way.label}
        depth=${depth + 1} isRequired isWay draft=${partOf(draft, chosen)}
        onChange=${(/** @type {Draft} */ own, /** @type {string} */ at) => onChange(withPart(draft, chosen, own), at)} /></div>`
    }
  </div>`;
}
