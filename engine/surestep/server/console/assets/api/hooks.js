/* Reading from the server again and again, and writing to it once. */
import { useEffect, useRef, useState } from "../ui/view.js";
import { Refusal, request, withQuery } from "./client.js";

const IMPATIENT_MS = 60_000;

/**
 * Keeps data up to date while the page is in view. Asking sees the work of every process and replica, and
 * holds none of the six connections that a browser allows its tabs.
 * @template T
 * @param {string} path
 * @param {(data: T) => number} [pause] Milliseconds until the next request.
 * @returns {{data?: T, error?: Refusal, refresh: () => void}} After an error, `data` is the last that came.
 */
export function useLive(path, pause = () => 2000) {
  /** @type {{path: string, data?: T & {version?: string}, error?: Refusal}} */
  const nothing = { path };
  const [state, setState] = useState(nothing);
  const refresh = useRef(() => {});
  useEffect(() => {
    let { data } = nothing;
    let [timer, latest] = [0, new AbortController()];
    const stop = () => {
      clearTimeout(timer);
      latest.abort();
    };
    const ask = async () => {
      stop();
      const [own, began] = [new AbortController(), performance.now()];
      latest = own;
      timer = setTimeout(ask, IMPATIENT_MS);
      /** @type {Refusal | undefined} */
      let error;
      try {
        data = (await request(withQuery(path, { known: data?.version }), { signal: own.signal })) ?? data;
      } catch (refusal) {
        error = /** @type {Refusal} */ (refusal);
      }
      if (own.signal.aborted) return;
      setState((old) => (old.data === data && !old.error && !error ? old : { path, data, error }));
      // A big run is asked for less often, so that watching it cannot keep the server busy.
      const wait = Math.max(data && !error ? pause(data) : 3000, 4 * (performance.now() - began));
      clearTimeout(timer);
      timer = setTimeout(askIfSeen, Math.min(wait, IMPATIENT_MS));
    };
    const askIfSeen = () => document.hidden || ask();
    refresh.current = ask;
    document.addEventListener("visibilitychange", askIfSeen);
    ask();
    return () => {
      refresh.current = () => {};
      document.removeEventListener("visibilitychange", askIfSeen);
      stop();
    };
  }, [path]);
  return { ...(state.path === path ? state : nothing), refresh: () => refresh.current() };
}

/** One request at a time, so that a double click sends nothing twice. */
export function useAction() {
  const [state, setState] = useState(/** @type {{busy: boolean, error?: Refusal}} */ ({ busy: false }));
  const isBusy = useRef(false);
  /** @param {() => Promise<unknown>} work */
  async function run(work) {
    if (isBusy.current) return;
    isBusy.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error instanceof Refusal ? error : new Refusal(0, String(error)) });
    }
    isBusy.current = false;
  }
  return { ...state, run };
}

/** @typedef {ReturnType<typeof useAction>} Action */
