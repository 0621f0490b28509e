/* From JSON text to a draft: the way back from `written`. Values stay text, so no number is rounded. */

import { fieldAt, withPart, written } from "./draft.js";

/** @import { Field } from "../api/data.js" */
/** @import { Draft } from "./draft.js" */

const TOKEN = /"(?:[^"\\]|\\.)*"|[[\]{},:]/g;

/**
 * The draft that shows as much of the text as the fields can, and whether that is all of it.
 * @param {Field[]} fields @param {string} json
 * @returns {{draft?: Draft, isWhole: boolean}} With no draft if the text is not JSON.
 */
export function read(fields, json) {
  if (!json.trim()) return { draft: null, isWhole: true };
  try {
    const value = JSON.parse(json);
    const draft = draftOf(fields, 0, json.trim(), 0);
    const again = written(fields, draft).json;
    return { draft, isWhole: again !== undefined && holds(JSON.parse(again), value) };
  } catch {
    return { isWhole: false };
  }
}

/** @param {Field[]} fields @param {number} place @param {string} json @param {number} depth @returns {Draft} */
export function draftOf(fields, place, json, depth) {
  const field = fieldAt(fields, place, depth);
  if (field.kind === "union") {
    const index = field.ways.findIndex((way) => fits(fields[way.field], json));
    if (index < 0) return "";
    const own = draftOf(fields, field.ways[index].field, json, depth + 1);
    return withPart(withPart(null, "way", String(index)), index, own);
  }
  switch (field.kind) {
    case "json":
      return json;
    case "text":
      return fits(field, json) ? JSON.parse(json) : "";
    case "number":
      return fits(field, json) ? json : "";
    case "choice":
      return field.options.find((option) => isSame(option.json, json))?.json ?? "";
    case "list":
      return fits(field, json)
        ? piecesOf(json).map((item) => draftOf(fields, field.item, item, depth + 1))
        : "";
  }
  if (json[0] !== "{") return "";
  const given = membersOf(json);
  /** @type {Draft} */
  let draft = {};
  for (const { name, field: own } of field.members) {
    const member = given.get(name);
    if (member !== undefined) draft = withPart(draft, name, draftOf(fields, own, member, depth + 1));
  }
  return draft;
}

/** By its type, and for an object by its keys and its tag. @param {Field} field @param {string} json */
function fits(field, json) {
  switch (field.kind) {
    case "text":
      return json[0] === '"';
    case "number":
      return /^[-\d]/.test(json);
    case "choice":
      return field.options.some((option) => isSame(option.json, json));
    case "list":
      return json[0] === "[";
    case "object":
      return (
        json[0] === "{" &&
        [...membersOf(json)].every(([key, value]) =>
          field.members.some(({ name, fixed }) => name === key && isSame(fixed ?? value, value)),
        )
      );
  }
  return /^[[{]/.test(json);
}

/** The text of each item of a list, or of each key and value of an object in turn. @param {string} json */
function piecesOf(json) {
  const pieces = [];
  let [depth, start] = [0, 1];
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    if (depth === 1 && ",:]}".includes(token)) {
      pieces.push(json.slice(start, index).trim());
      start = index + 1;
    }
    depth += Number("[{".includes(token)) - Number("]}".includes(token));
  }
  return pieces.filter(Boolean);
}

/** @param {string} json @returns {Map<string, string>} */
function membersOf(json) {
  const pieces = piecesOf(json);
  return new Map(pieces.flatMap((key, index) => (index % 2 ? [] : [[JSON.parse(key), pieces[index + 1]]])));
}

/** A number is compared by its digits, as two long ones may be one float. @param {string} one @param {string} other */
const isSame = (one, other) =>
  one === other ||
  (!/^[-\d]/.test(one) && JSON.stringify(JSON.parse(one)) === JSON.stringify(JSON.parse(other)));

/** Objects in `whole` may have more keys, as defaults add some. @param {any} whole @param {any} part @returns {boolean} */
function holds(whole, part) {
  if (!part || typeof part !== "object") return whole === part;
  return (
    Boolean(whole) &&
    typeof whole === "object" &&
    Array.isArray(whole) === Array.isArray(part) &&
    Object.keys(part).every((key) => holds(whole[key], part[key]))
  );
}
