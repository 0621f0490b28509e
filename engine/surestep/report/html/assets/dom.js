"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

/** h("p.note", {title: "…"}, "text", child). A string is always a text node: nothing here parses markup. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node || (typeof child === "string" && child)) element.append(child);
    else if (child && typeof child === "object") setAttributes(element, child);
  }
  return element;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
}

const TONES = {
  completed: "good",
  passed: "good",
  valid: "good",
  mended: "wait",
  waiting: "wait",
  repaired: "warn",
  retried: "warn",
  degraded: "warn",
  failed: "bad",
};

const number = (value) => value.toLocaleString("en-US");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const dollars = (value) => `$${value.toLocaleString("en-US", { maximumSignificantDigits: 3 })}`;
const pill = (text, tone = TONES[text] ?? "") => h(`span.pill.${tone}`, text);
const block = (text) => h("pre", data.texts[text] || h("i.muted", "empty"));
const section = (title, ...content) => h("section", h("h3", title), content);
const bullets = (lines) =>
  h(
    "ul.lines",
    lines.map((line) => h("li", data.texts[line])),
  );

/** Never rounds to 0% or 100%, which would hide a last miss. */
function percent(rate) {
  const whole = Math.round(rate * 100);
  return `${rate > 0 && rate < 1 ? Math.min(99, Math.max(1, whole)) : whole}%`;
}

function banner(kind, title, status, subtitle, figures) {
  return h(
    "header.banner",
    h(
      "div.heading",
      h("p.eyebrow", `Surestep ${kind}`),
      h("div.row", h("h1", title), status),
      subtitle && h("p.muted", subtitle),
    ),
    h(
      "dl.figures",
      figures.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
    ),
  );
}

/** A `details` that builds its content when it is first opened. */
function fold(selector, summary, build, open = false) {
  const details = h(`details.${selector}`, h("summary", summary));
  const fill = () => details.children.length === 1 && details.append(h("div.body", build()));
  details.addEventListener("toggle", fill);
  if (open) {
    details.open = true;
    fill();
  }
  return details;
}
