/* What the browser keeps. Keys have the page's path, since one origin may have several consoles. */
import { useState } from "../ui/view.js";

/** @typedef {"localStorage" | "sessionStorage"} Shelf */

/** Storage may be full or turned off, and then things last as long as the page. @type {Map<string, unknown>} */
const unsaved = new Map();
const PREFIX = `surestep ${location.pathname} `;

/** @param {Shelf} shelf @param {string} key @returns {any} */
export function recall(shelf, key) {
  if (unsaved.has(key)) return unsaved.get(key);
  try {
    return JSON.parse(window[shelf].getItem(PREFIX + key) ?? "");
  } catch {
    return undefined;
  }
}

/** @param {Shelf} shelf @param {string} key @param {unknown} value Undefined removes it. */
export function keep(shelf, key, value) {
  try {
    if (value === undefined) window[shelf].removeItem(PREFIX + key);
    else window[shelf].setItem(PREFIX + key, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}

/** For a sign-out: the next person at this browser finds nothing. */
export function forgetAll() {
  unsaved.clear();
  for (const shelf of [localStorage, sessionStorage]) {
    for (const key of Object.keys(shelf)) if (key.startsWith(PREFIX)) shelf.removeItem(key);
  }
}

/**
 * State that outlives its component, a reload and Back.
 * @template T
 * @param {string} key
 * @param {T} fallback
 * @param {Shelf} [shelf]
 * @returns {[T, (value: T | undefined) => void]}
 */
export function useKept(key, fallback, shelf = "sessionStorage") {
  const [, redraw] = useState({});
  return [
    recall(shelf, key) ?? fallback,
    (value) => {
      keep(shelf, key, value);
      redraw({});
    },
  ];
}
