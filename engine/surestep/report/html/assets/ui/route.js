/* Where the reader is, kept after the `#` of the address, so that links and Back work from a file too. */
import { useLayoutEffect, useState } from "./view.js";

/** The address after its `#`, still percent-encoded. The component is drawn again when it changes. */
export function useHash() {
  const [, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return location.hash.slice(1);
}

/** `route("runs", id)` is "/runs/ID", with each part encoded. @param {(string | number)[]} parts */
export const route = (...parts) => parts.map((part) => `/${encodeURIComponent(part)}`).join("");

/**
 * The decoded parts that follow a prefix, or null if the hash is not under it.
 * @param {string} hash
 * @param {string} [prefix]
 */
export function partsOf(hash, prefix = "") {
  if (hash !== prefix && !hash.startsWith(`${prefix}/`)) return null;
  try {
    return hash.slice(prefix.length).split("/").slice(1).map(decodeURIComponent);
  } catch {
    return []; // A link that was cut in the middle of an escape.
  }
}
