/* What the reports' pages share. */
import { html, render } from "../ui/view.js";

/** @import { Content } from "../ui/view.js" */

/** Draws the page from the data that the file carries. @template Data @param {(props: {data: Data}) => Content} Page */
export function show(Page) {
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
  render(html`<${Page} data=${data} />`, document.body.appendChild(document.createElement("div")));
}

/** @param {{kind: string, title: string, status?: Content, subtitle?: Content, children: Content}} props */
export function Banner({ kind, title, status, subtitle, children }) {
  return html`<header class="banner">
    <div class="heading">
      <p class="eyebrow">Surestep ${kind}</p>
      <div class="row"><h1>${title}</h1>${status}</div>
      ${subtitle && html`<p class="muted">${subtitle}</p>`}
    </div>
    ${children}
  </header>`;
}
