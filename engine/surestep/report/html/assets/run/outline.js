/* Finding one's way among a run's places. */
import { route } from "../ui/route.js";

/** @import { Place, RunData, Spending, Step } from "./data.js" */

export class Outline {
  /** @param {RunData} data @param {string} prefix */
  constructor({ run, graph, texts }, prefix) {
    this.run = run;
    this.graph = graph;
    this.texts = texts;
    this.prefix = prefix;
    /** @type {Map<string, Step>} */
    this.steps = new Map(run.steps.map((step) => [step.name, step]));
    /** Each place after those that hold it, by its id. @type {Map<string, Place[]>} */
    this.trails = new Map();
    /** By step, without its items. @type {Map<string, Place[]>} */
    this.visits = new Map();
    this.#add(run.places, []);
  }

  /** @param {Place[]} places @param {Place[]} above */
  #add(places, above) {
    for (const place of places) {
      const trail = [...above, place];
      this.trails.set(place.id, trail);
      if (!isItem(place)) {
        if (!this.visits.has(place.step)) this.visits.set(place.step, []);
        this.visits.get(place.step)?.push(place);
      }
      this.#add(place.children, trail);
    }
  }

  get home() {
    return `#${this.prefix || "/"}`;
  }

  /** @param {string} id */
  placeLink(id) {
    return `#${this.prefix}${route("at", id)}`;
  }

  /** @param {string} name */
  stepLink(name) {
    return `#${this.prefix}${route("step", name)}`;
  }

  /** A place's name among its siblings. @param {Place} place */
  label(place) {
    if (isItem(place)) return `Item ${place.index}`;
    const parent = this.trails.get(place.id)?.at(-2);
    const name = parent ? place.step.slice(parent.step.length + 1) : place.step;
    return (place.number ?? 0) > 1 ? `${name}, visit ${place.number}` : name;
  }

  /** A place's name within the run. @param {string} id */
  fullLabel(id) {
    return (this.trails.get(id) ?? []).map((place) => this.label(place)).join(" › ");
  }
}

/** @param {Place} place */
export const isItem = (place) => place.index !== undefined;

/** @param {Spending} spending */
export const tokensOf = ({ tokensIn = 0, tokensOut = 0 }) => tokensIn + tokensOut;
