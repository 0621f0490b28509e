import { App } from "./shell/app.js";
import { html, render } from "./ui/view.js";

render(html`<${App} />`, document.body.appendChild(document.createElement("div")));
