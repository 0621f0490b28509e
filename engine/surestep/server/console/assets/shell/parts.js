/* What the screens share. */
import { Empty, Message, Notice } from "../ui/components.js";
import { route } from "../ui/route.js";
import { createContext, html, useContext, useEffect, useId, useRef } from "../ui/view.js";

/** @import { Refusal } from "../api/client.js" */
/** @import { About } from "../api/data.js" */
/** @import { Content } from "../ui/view.js" */

export const AboutContext = createContext(/** @type {About} */ ({}));
export const useAbout = () => useContext(AboutContext);

/** @param {string[]} parts */
export const link = (...parts) => `#${route(...parts)}`;

/**
 * Its heading takes the focus, so that a screen reader hears of the new screen.
 * @param {{title: string, beside?: Content, below?: Content, actions?: Content, width?: string,
 *   error?: Refusal, children?: Content}} props `error` is why what is shown may be stale.
 */
export function Screen({ title, beside, below, actions, width = "", error, children }) {
  const heading = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    document.title = `${title} · Surestep`;
  }, [title]);
  useEffect(() => {
    scrollTo(0, 0);
    if (!heading.current?.closest("main")?.contains(document.activeElement)) heading.current?.focus();
  }, []);
  return html`<div class="screen ${width}">
    <header>
      <div>
        <div class="row"><h1 ref=${heading} tabindex="-1">${title}</h1>${beside}</div>
        ${below && html`<p class="muted facts">${below}</p>`}
      </div>
      ${actions && html`<div class="actions">${actions}</div>`}
    </header>
    ${error && html`<div role="status"><${Notice} tone="warn"><${Message} text=${error.message} /> Trying again.<//></div>`}
    ${children}
  </div>`;
}

/** In place of a screen whose data has not come. @param {{error?: Refusal}} props */
export function Absent({ error }) {
  if (!error) return html`<p class="empty loading" role="status">Loading…</p>`;
  if (error.status !== 404)
    return html`<${Screen} title="This cannot be shown" width="narrow" error=${error} />`;
  return html`<${NotFound} why=${error.message} />`;
}

/** @param {{why: string}} props */
export const NotFound = ({ why }) => html`<${Screen} title="Not found" width="narrow">
  <div class="card"><${Empty} title=${why}>
    The link may be cut short, or the run may have been pruned. <a href=${link("inbox")}>Go to the inbox</a>
  <//></div>
<//>`;

/** Why a request was not carried out. @param {{error?: Refusal}} props */
export const Failure = ({ error }) =>
  error &&
  html`<div role="alert"><${Notice} tone="bad">
    <${Message} text=${error.message} />
    <ul class="lines">${error.problems.map(
      ({ path, message }) => html`<li>${path && `${path}: `}<${Message} text=${message} /></li>`,
    )}</ul>
  <//></div>`;

/**
 * @param {{label: string, value: string, options: [string, string][], onChange: (value: string) => void}} props
 *   Options are values with their words.
 */
export function Select({ label, value, options, onChange }) {
  const id = useId();
  return html`<div class="field">
    <label for=${id}>${label}</label>
    <select id=${id} value=${value} onChange=${onValue(onChange)}>
      ${options.map(([own, words]) => html`<option key=${own} value=${own}>${words}</option>`)}
    </select>
  </div>`;
}

/** @param {{label: string, value: string, onChange: (value: string) => void, [attribute: string]: unknown}} props */
export function Input({ label, value, onChange, ...attributes }) {
  const id = useId();
  return html`<div class="field">
    <label for=${id}>${label}</label>
    <input id=${id} value=${value} onInput=${onValue(onChange)} ...${attributes} />
  </div>`;
}

/** @param {string[]} names @returns {[string, string][]} */
export const asOptions = (names) => names.map((name) => [name, name]);

/** @param {(value: string) => void} take @returns {(event: {currentTarget: HTMLInputElement}) => void} */
export const onValue = (take) => (event) => take(event.currentTarget.value);

/** @param {() => void} submit @returns {(event: Event) => void} */
export const onSubmit = (submit) => (event) => {
  event.preventDefault();
  submit();
};

/** @param {{first: string, next: string | false | null, isFirst: boolean, onward: string}} props Links. */
export const Pager = ({ first, next, isFirst, onward }) =>
  (next || !isFirst) &&
  html`<nav class="actions" aria-label="Pages">
    ${!isFirst && html`<a class="button" href=${first}>First page</a>`}
    ${next && html`<a class="button" href=${next} onClick=${() => scrollTo(0, 0)}>${onward}</a>`}
  </nav>`;
