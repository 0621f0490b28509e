/* The pane of details, and the parts that its contents share. */
import { html, useLayoutEffect, useRef } from "../ui/view.js";

/** @import { Content } from "../ui/view.js" */
/** @import { Edge, GraphNode } from "./data.js" */

/**
 * Holds the panes. The details take the focus when their subject changes, and Escape gives it back.
 * @param {{subject: string, home: string, kind?: string, details: Content, children: Content}} props
 *   `subject` is empty for the overview.
 */
export function Panes({ subject, home, kind = "", details, children }) {
  const panel = useRef(/** @type {HTMLElement | null} */ (null));
  const origin = useRef(/** @type {Element | null} */ (null));
  const shown = useRef("");
  useLayoutEffect(() => {
    if (shown.current === subject) return;
    shown.current = subject;
    panel.current?.scrollTo(0, 0);
    const active = document.activeElement;
    if (active !== document.body && !panel.current?.contains(active)) origin.current = active;
    const from = origin.current;
    (!subject && from instanceof HTMLElement && from.isConnected ? from : panel.current)?.focus();
  }, [subject]);
  /** @param {KeyboardEvent} event */
  const leave = (event) => {
    if (event.key === "Escape" && subject) location.hash = home;
  };
  return html`<div class="viewer"><div class="panes ${kind}" onKeyDown=${leave}>
    ${children}
    <div class="panel pane" ref=${panel} tabindex="0" role="group" aria-label="Details">
      <div class="stack" key=${subject}>${details}</div>
    </div>
  </div></div>`;
}

/** @param {{title: string, children: Content}} props */
export function Section({ title, children }) {
  return html`<section><h3 class="eyebrow">${title}</h3>${children}</section>`;
}

/** @param {{title: string, home: string, crumbs?: string[][], node?: GraphNode, badge?: Content}} props */
export function StepHeading({ title, home, crumbs = [], node, badge }) {
  return html`<div>
    <p class="crumbs">${[["Overview", home], ...crumbs].map(([name, href]) => html`<span><a href=${href}>${name}</a></span>`)}</p>
    <div class="row"><h2>${title}</h2>${badge}</div>
    ${node && html`<p class="hint">${[...node.details, node.position].join(" · ")}</p>`}
    ${node?.description && html`<p>${node.description}</p>`}
  </div>`;
}

/** @param {{title: string, edges: Edge[], verdict: (edge: Edge) => Content}} props */
export function EdgeList({ title, edges, verdict }) {
  /** @param {Edge} edge */
  const row = (edge) =>
    html`<li><div><code>${edge.label}</code><small class="muted">${edge.where}</small></div>${verdict(edge)}</li>`;
  return edges.length > 0 && html`<${Section} title=${title}><ul class="edges">${edges.map(row)}</ul><//>`;
}
