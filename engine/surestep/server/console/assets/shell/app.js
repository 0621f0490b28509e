/* The frame of every screen, and which screen an address leads to. */
import { access, isSignedIn, signOut } from "../api/client.js";
import { useLive } from "../api/hooks.js";
import { Compare } from "../screens/compare.js";
import { Inbox } from "../screens/inbox.js";
import { Question } from "../screens/question.js";
import { Run } from "../screens/run.js";
import { Runs } from "../screens/runs.js";
import { TryIt } from "../screens/try-it.js";
import { partsOf, useHash } from "../ui/route.js";
import { html, useLayoutEffect, useState } from "../ui/view.js";
import { AboutContext, Absent, link, NotFound } from "./parts.js";
import { SignIn } from "./sign-in.js";
import { Prose } from "./text.js";

/** @import { About, Paged, WaitingRun } from "../api/data.js" */
/** @import { Content } from "../ui/view.js" */

export function App() {
  const [mustSignIn, setMustSignIn] = useState(false);
  useLayoutEffect(() => access.addEventListener("refused", () => setMustSignIn(true)), []);
  if (!mustSignIn) return html`<${Console} />`;
  return html`<${Frame}><${SignIn} onDone=${() => setMustSignIn(false)} /><//>`;
}

function Console() {
  /** @type {ReturnType<typeof useLive<About>>} */
  const { data: about, error } = useLive("console/about", () => 60_000);
  const [path, query] = useHash().split("?");
  const parts = partsOf(path) ?? [];
  if (!about) return html`<${Frame}><${Absent} error=${error} /><//>`;
  const bar = html`<${Navigation} section=${parts[0] === "compare" ? "runs" : parts[0] || "inbox"} />
    <div class="account">
      ${about.user && html`<span class="muted"><${Prose} text=${about.user} /></span>`}
      ${isSignedIn() && html`<button class="button small" onClick=${signOut}>Sign out</button>`}
    </div>`;
  return html`<${AboutContext.Provider} value=${about}>
    <${Frame} bar=${bar}>${screenAt(parts, new URLSearchParams(query))}<//>
  <//>`;
}

/** @param {string[]} parts @param {URLSearchParams} query */
function screenAt([section, first, second], query) {
  const key = `${first} ${second}`;
  switch (section || "inbox") {
    case "inbox":
      return second
        ? html`<${Question} key=${key} runId=${first} waitId=${second} />`
        : html`<${Inbox} after=${query.get("after")} />`;
    case "runs":
      return first ? html`<${Run} key=${first} id=${first} />` : html`<${Runs} query=${query} />`;
    case "compare":
      return html`<${Compare} key=${key} ids=${[first ?? "-", second ?? "-"]} />`;
    case "try":
      return html`<${TryIt} chosen=${first} />`;
  }
  return html`<${NotFound} why="There is no such page." />`;
}

/** @param {{bar?: Content, children: Content}} props */
const Frame = ({ bar, children }) => html`
  <header class="masthead">
    <span class="brand"><img src="./console/assets/icon.svg" alt="" /><b>Surestep</b></span>
    ${bar}
  </header>
  <main>${children}</main>`;

/** @param {{section: string}} props */
function Navigation({ section }) {
  /** @type {ReturnType<typeof useLive<Paged<WaitingRun>>>} */
  const { data } = useLive("console/inbox", () => 3000);
  const open = data?.runs.reduce((sum, run) => sum + run.waits.length + run.more, 0);
  const tally = open ? html`<span class="badge wait">${open}${data?.next && "+"}</span>` : null;
  /** @param {string} name @param {Content} words */
  const item = (name, words) =>
    html`<a href=${link(name)} aria-current=${name === section ? "page" : undefined}>${words}</a>`;
  return html`<nav aria-label="Main">
    ${item("inbox", html`Inbox ${tally}`)}${item("runs", "Runs")}${item("try", "Try it")}
  </nav>`;
}
