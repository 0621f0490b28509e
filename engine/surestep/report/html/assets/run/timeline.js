/* A run's places in the order that they happened, each with its time, tokens and cost. */
import { Badge, Empty, toneOf } from "../ui/components.js";
import { count, dollars, duration, moment, number } from "../ui/format.js";
import { html, useLayoutEffect, useRef, useState } from "../ui/view.js";
import { isItem, tokensOf } from "./outline.js";

/** @import { Content } from "../ui/view.js" */
/** @import { Place, Stop } from "./data.js" */
/** @import { Outline } from "./outline.js" */
/** @typedef {{outline: Outline, trail: Place[]}} Context `trail` leads to the chosen place. */

const FIRST_ITEMS = 8;
const PAGE = 100;
/** @type {Record<string, (place: Place) => number>} */
const ORDERS = {
  "In order": () => 0,
  "Slowest first": (place) => place.seconds,
  "Most tokens first": tokensOf,
  "Costliest first": (place) => place.cost ?? 0,
  "Least sure first": (place) => 1 - (place.confidence ?? 1),
};

/** @param {Context} context */
export function Timeline(context) {
  const { run } = context.outline;
  const pane = useRef(/** @type {HTMLElement | null} */ (null));
  const chosen = context.trail.at(-1)?.id;
  useLayoutEffect(() => {
    const row = chosen && pane.current?.querySelector("a[aria-current]")?.getBoundingClientRect();
    const room = pane.current?.getBoundingClientRect();
    if (row && room && (row.top < room.top + 40 || row.bottom > room.bottom)) {
      pane.current?.scrollBy(0, row.top - room.top - room.height / 3);
    }
  }, [chosen]);
  const hasTokens = run.steps.some(tokensOf);
  const hasCost = run.steps.some((step) => step.cost);
  return html`<div class="timeline pane ${hasTokens ? "" : "no-tokens"} ${hasCost ? "" : "no-cost"}" ref=${pane}
      role="group" aria-label="Timeline">
    <div class="pane-title">
      <h2>Timeline</h2>
      <span class="spending" aria-hidden="true"><span>Time</span><span>Tokens</span><span>Cost</span></span>
    </div>
    ${run.places.length === 0 && html`<${Empty} title="No step has started" />`}
    <${Rows} places=${run.places} total=${run.placeCount} first=${PAGE} depth=${0} context=${context} />
  </div>`;
}

/**
 * The first of the places, and the chosen one wherever it is.
 * @param {{places: Place[], total: number, first: number, depth: number, context: Context}} props
 * @returns {Content}
 */
function Rows({ places, total, first, depth, context }) {
  const [most, setMost] = useState(first);
  const shown = places.filter((place, index) => index < most || context.trail[depth] === place);
  const more = places.length - shown.length;
  return html`<ol class="rows">
    ${shown.map((place) => html`<${Row} key=${place.id} ...${{ place, depth, context }} />`)}
    ${
      (more > 0 || total > places.length) &&
      html`<li class="aside" style=${{ "--depth": depth }}>
        ${
          more > 0 &&
          html`<button class="button small" onClick=${() => setMost(most + PAGE)}>
            Show ${more > PAGE ? `${PAGE} more of ${number(more)}` : `${more} more`}
          </button>`
        }
        ${
          total > places.length &&
          html`<small class="muted">
            ${number(places.length)} of ${number(total)} are kept: the first and the last of each outcome.
          </small>`
        }
      </li>`
    }
  </ol>`;
}

/** @param {{place: Place, depth: number, context: Context}} props */
function Row({ place, depth, context }) {
  const { outline, trail } = context;
  // What the reader opened or closed holds until a choice leads inside.
  const [wish, setWish] = useState(/** @type {{open: boolean, chosen?: string} | null} */ (null));
  const chosen = trail.at(-1)?.id;
  const holdsChoice = trail[depth] === place;
  const isOpen = wish && (!holdsChoice || wish.chosen === chosen) ? wish.open : holdsChoice || !isItem(place);
  const label = outline.label(place);
  const share = (/** @type {number} */ seconds) => `${(100 * seconds) / (outline.run.seconds || 1)}%`;
  const stops = depth
    ? []
    : outline.run.stops.filter((stop) => outline.trails.get(stop.place ?? "")?.[0] === place);
  const [first] = place.children;
  return html`<li style=${{ "--depth": depth }}>
    <div class="place ${toneOf(place.outcome)}">
      ${
        first &&
        html`<button class="twisty" aria-expanded=${isOpen} aria-label="Inside ${label}"
          onClick=${() => setWish({ open: !isOpen, chosen })} />`
      }
      <a href=${outline.placeLink(place.id)} data-place=${place.id} aria-current=${chosen === place.id ? "true" : undefined}>
        <span class="name">
          <b>${label}</b>
          ${place.outcome !== "ok" && html` <${Badge} status=${place.outcome} />`}
          ${place.item && html` <small class="muted preview">${place.item}</small>`}
          ${(place.idle ?? 0) >= 1 && !first && html` <small class="muted">waited ${duration(place.idle ?? 0)}</small>`}
        </span>
        <span class="spending">
          <span>${duration(place.seconds)}</span>
          <span>${tokensOf(place) > 0 && html` ${number(tokensOf(place))}<span class="unseen"> tokens</span>`}</span>
          <span>${place.cost && ` ${dollars(place.cost)}`}</span>
        </span>
        <span class="bar"><i style=${{ left: share(place.start), width: share(place.seconds) }} /></span>
      </a>
    </div>
    ${first && isOpen && html`<${Children} place=${place} depth=${depth + 1} context=${context} />`}
    ${stops.map((stop) => html`<${StopLine} stop=${stop} outline=${outline} />`)}
  </li>`;
}

/** @param {{place: Place, depth: number, context: Context}} props */
function Children({ place, depth, context }) {
  const [wanted, setWanted] = useState("");
  const [order, setOrder] = useState("In order");
  const tally = new Map(place.outcomes);
  const total = [...tally.values()].reduce((sum, some) => sum + some, 0);
  if (!isItem(place.children[0])) {
    return html`<${Rows} places=${place.children} total=${total} first=${PAGE} ...${{ depth, context }} />`;
  }
  const outcome = tally.has(wanted) ? wanted : "";
  /** @param {string} outcome */
  const having = (outcome) => place.children.filter((child) => !outcome || child.outcome === outcome);
  /** @param {string} outcome */
  const choose = (outcome) => {
    setWanted(outcome);
    if (tally.get(outcome) === 1) location.hash = context.outline.placeLink(having(outcome)[0].id);
  };
  /** @param {string} name @param {string} words */
  const chip = (name, words) =>
    html`<button class="chip ${toneOf(name)}" aria-pressed=${name === outcome} onClick=${() => choose(name)}>${words}</button>`;
  const orders = Object.keys(ORDERS).filter((name, index) => !index || place.children.some(ORDERS[name]));
  const weight = ORDERS[order];
  const places = having(outcome).sort((a, b) => weight(b) - weight(a));
  const inside = context.trail[depth];
  if (inside && context.trail[depth - 1] === place && !places.includes(inside)) places.push(inside);
  return html`
    <div class="aside filters" style=${{ "--depth": depth }} role="group" aria-label="Items of ${place.step}">
      ${chip("", count(total, "item"))}
      ${!tally.has("ok") || tally.size > 1 ? [...tally].map(([name, some]) => chip(name, `${number(some)} ${name}`)) : null}
      ${
        total > FIRST_ITEMS &&
        html`<select aria-label="Order" value=${order}
            onChange=${(/** @type {{currentTarget: HTMLSelectElement}} */ event) => setOrder(event.currentTarget.value)}>
          ${orders.map((name) => html`<option>${name}</option>`)}
        </select>`
      }
    </div>
    <${Rows} key=${outcome + order} places=${places} total=${tally.get(outcome) ?? total} first=${FIRST_ITEMS}
      ...${{ depth, context }} />`;
}

/** @param {{stop: Stop, outline: Outline}} props */
function StopLine({ stop, outline }) {
  return html`<p class="stop">
    <a href=${outline.placeLink(stop.place ?? "")}>Failed</a>
    ${` ${moment(stop.at)}`}
    ${stop.resumed && ` · resumed ${duration((Date.parse(stop.resumed) - Date.parse(stop.at)) / 1000)} later`}
  </p>`;
}
