/* Requests. Every address is relative, so the page works under any prefix. */
import { forgetAll, keep, recall } from "./storage.js";

/** @import { Problem } from "./data.js" */

/** Tells `refused` when the server wants a sign-in. */
export const access = new EventTarget();

export class Refusal extends Error {
  /** @param {number} status 0 if no response came. @param {string} message @param {Problem[]} [problems] */
  constructor(status, message, problems = []) {
    super(message);
    this.status = status;
    this.problems = problems;
  }
}

/**
 * Gives null for a 204.
 * @param {string} path
 * @param {{method?: string, body?: string, signal?: AbortSignal}} [init]
 * @returns {Promise<any>}
 */
export async function request(path, init = {}) {
  const headers = {
    "Content-Type": "application/json",
    "Surestep-Session": recall("localStorage", "proof") ?? "",
  };
  const response = await fetch(`./${path}`, { ...init, headers }).catch(() => {
    throw new Refusal(0, "The server cannot be reached.");
  });
  if (response.status === 204) return null;
  // A proxy may answer with a page of its own.
  const body = await response.json().catch(() => undefined);
  if (response.ok && body !== undefined) return body;
  if (response.status === 401 && body?.problems) access.dispatchEvent(new Event("refused"));
  const message = body?.error ?? `The server gave an unexpected response (${response.status}).`;
  throw new Refusal(response.status, message, body?.problems);
}

/** @param {string} path @param {Record<string, string | null | undefined>} query Empty values are left out. */
export function withQuery(path, query) {
  const given = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value) given.set(name, value);
  return String(given) ? `${path}${path.includes("?") ? "&" : "?"}${given}` : path;
}

/**
 * Does something to a run, and gives its result as soon as the server has saved that.
 * @param {string} runId
 * @param {"answer" | "decline" | "resume" | "rerun" | "cancel"} verb
 * @param {string} [body]
 * @returns {Promise<{run_id: string}>}
 */
export const act = (runId, verb, body) =>
  request(`runs/${encodeURIComponent(runId)}/${verb}?wait=false`, { method: "POST", body });

export const isSignedIn = () => Boolean(recall("localStorage", "proof"));

/** @param {string} token */
export async function signIn(token) {
  const { proof } = await request("session", { method: "POST", body: JSON.stringify({ token }) });
  keep("localStorage", "proof", proof);
}

export async function signOut() {
  // Without its proof the cookie is worth nothing, even if the server cannot be told.
  forgetAll();
  await request("session", { method: "DELETE" }).catch(() => {});
  location.reload();
}
