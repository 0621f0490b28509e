/*
 * A draft is what a person has typed: text for a plain field, an option's JSON for a choice, an array for a
 * list, and a record for an object or a union. It is written straight to JSON text, so no number is rounded.
 * It is null or undefined while the field is untouched, and "" once any kind of field has been emptied.
 * A schema may change under a kept draft, so each reading of it checks its type.
 */

/** @import { Field, Problem } from "../api/data.js" */
/** @typedef {unknown} Draft */

const NUMBER = /^(?:\+|(-))?(?=\.?\d)0*(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i;
/** Below this depth a field is JSON, so that a schema that requires itself has an end. */
const DEEPEST = 24;
const MOST_BLANK_ITEMS = 20;

/** @param {Field[]} fields @param {number} place @param {number} depth @returns {Field} */
export const fieldAt = (fields, place, depth) => (depth < DEEPEST ? fields[place] : { kind: "json" });

/** As the server names a place. @param {string} path @param {string | number} part */
export const pathTo = (path, part) =>
  typeof part === "number" ? `${path}[${part}]` : path ? `${path}.${part}` : part;

/** @param {string} inner @param {string} outer */
export const isWithin = (inner, outer) =>
  !outer || inner === outer || inner.startsWith(`${outer}.`) || inner.startsWith(`${outer}[`);

/** Were a field with a default left out, the default would come back. @param {Field} field @param {boolean} isRequired */
export const isAlwaysSent = (field, isRequired) => isRequired || field.default !== undefined;

/** @param {Draft} draft */
export const textOf = (draft) => (typeof draft === "string" ? draft : "");

/** @param {Draft} draft @returns {Record<string, Draft> | undefined} */
export const recordOf = (draft) =>
  draft && typeof draft === "object" && !Array.isArray(draft) ? { ...draft } : undefined;

/** Keys have a mark, so that no name meets one of JavaScript's own. @param {Draft} draft @param {string | number} name */
export const partOf = (draft, name) => recordOf(draft)?.[`.${name}`];

/** @param {Draft} draft @param {string | number} name @param {Draft} part */
export const withPart = (draft, name, part) => ({ ...recordOf(draft), [`.${name}`]: part });

/** @param {Field & {kind: "list"}} field @param {Draft} draft @param {boolean} isNeeded @returns {Draft[]} */
export const itemsOf = (field, draft, isNeeded) =>
  Array.isArray(draft) ? draft : Array(isNeeded ? Math.min(field.least, MOST_BLANK_ITEMS) : 0).fill(null);

/**
 * @param {Field[]} fields
 * @param {Draft} draft
 * @returns {{json: string | undefined, problems: Problem[], paths: string[]}}
 *   `problems` are what cannot be sent at all: the server judges the rest. `paths` are the fields on show.
 */
export function written(fields, draft) {
  /** @type {Problem[]} */
  const problems = [];
  /** @type {string[]} */
  const paths = [];

  /**
   * Undefined leaves the value out.
   * @param {number} place @param {Draft} own @param {string} path @param {boolean} isRequired @param {number} depth
   * @returns {string | undefined}
   */
  function write(place, own, path, isRequired, depth) {
    const field = fieldAt(fields, place, depth);
    paths.push(path);
    if (field.default && (own ?? null) === null) return field.default;
    const isSent = isAlwaysSent(field, isRequired);
    const json = filled(field, own, path, isSent && !field.nullable, depth + 1);
    if (json !== undefined || !isSent) return json;
    if (field.nullable) return "null";
    if (!field.default) return undefined;
    return field.kind === "text" ? '""' : refuse(path, `is empty. Its default is ${field.default}`, "null");
  }

  /**
   * @param {Field} field @param {Draft} own @param {string} path @param {boolean} isNeeded @param {number} depth
   * @returns {string | undefined}
   */
  function filled(field, own, path, isNeeded, depth) {
    switch (field.kind) {
      case "object": {
        if (!isNeeded && !recordOf(own)) return undefined;
        const members = field.members.flatMap(({ name, required, fixed, field: place }) => {
          const json = fixed ?? write(place, partOf(own, name), pathTo(path, name), required, depth);
          return json === undefined ? [] : [`${JSON.stringify(name)}: ${json}`];
        });
        return enclosed("{", members, "}");
      }
      case "list": {
        const items = itemsOf(field, own, isNeeded).map(
          (item, index) =>
            write(field.item, item, pathTo(path, index), true, depth) ??
            refuse(pathTo(path, index), "is empty: fill it in, or remove it", "null"),
        );
        return items.length || isNeeded ? enclosed("[", items, "]") : undefined;
      }
      case "union": {
        const chosen = String(partOf(own, "way"));
        const way = field.ways[Number.parseInt(chosen, 10)];
        return way && write(way.field, partOf(own, chosen), path, true, depth);
      }
    }
    const text = textOf(own);
    if (!text.trim()) return undefined;
    if (field.kind === "text") return JSON.stringify(text);
    if (field.kind === "choice") return field.options.find(({ json }) => json === text)?.json;
    if (field.kind === "number") {
      const parts = NUMBER.exec(text.trim());
      if (!parts) return refuse(path, `must be a number, such as ${field.whole ? "1200" : "1200.5"}`, text);
      const [, sign = "", whole, fraction, exponent = ""] = parts;
      return `${sign}${whole || "0"}${fraction ? `.${fraction}` : ""}${exponent}`;
    }
    try {
      JSON.parse(text);
      return text.trim();
    } catch (error) {
      return refuse(path, `is not JSON: ${/** @type {Error} */ (error).message}`, text);
    }
  }

  /** @param {string} path @param {string} message @param {string} typed */
  function refuse(path, message, typed) {
    problems.push({ path, message });
    return typed;
  }

  const json = write(0, draft, "", true, 0);
  if (json === undefined) problems.push({ path: "", message: "is missing" });
  return { json, problems, paths };
}

/** @param {string} open @param {string[]} lines @param {string} close */
const enclosed = (open, lines, close) =>
  lines.length ? `${open}\n  ${lines.join(",\n").replaceAll("\n", "\n  ")}\n${close}` : open + close;
