/* The view library. A value put into an `html` template is always text, never markup. */
import { htm } from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export {
  useContext,
  useEffect,
  useId,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "../vendor/hooks.js";
export { createContext, render } from "../vendor/preact.js";

/** @typedef {import("preact").ComponentChildren} Content */

/** @type {(strings: TemplateStringsArray, ...values: unknown[]) => Content} */
export const html = htm.bind(h);
