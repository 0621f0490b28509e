/* One run: its graph, its timeline, and the details of what the address points to. */
import { Badge, Figures } from "../ui/components.js";
import { count, dollars, duration, number } from "../ui/format.js";
import { partsOf, useHash } from "../ui/route.js";
import { html, useMemo, useRef } from "../ui/view.js";
import { PlaceDetails, StepDetails } from "./details.js";
import { everyNode, GraphView } from "./graph.js";
import { Outline } from "./outline.js";
import { Overview } from "./overview.js";
import { Panes } from "./panel.js";
import { Timeline } from "./timeline.js";

/** @import { Content } from "../ui/view.js" */
/** @import { RunData, Step } from "./data.js" */
/** @import { Paint } from "./graph.js" */

const LEGEND = [
  ["taken", "taken"],
  ["idle", "not taken"],
  ["policy", "degrade or on_error"],
];

/** @param {{data: RunData, prefix?: string, heading?: Content}} props `heading` replaces the overview's own. */
export function RunView({ data, prefix = "", heading }) {
  const outline = useMemo(() => new Outline(data, prefix), [data, prefix]);
  const paint = useMemo(() => paintOf(outline), [outline]);
  const last = useRef(/** @type {string[]} */ ([]));
  last.current = partsOf(useHash(), prefix) ?? last.current;
  const [kind, name] = last.current;

  const visits = (kind === "step" && outline.visits.get(name)) || [];
  const id = kind === "at" ? name : visits.length === 1 ? visits[0].id : "";
  const trail = outline.trails.get(id) ?? [];
  const step = trail.at(-1)?.step ?? (kind === "step" ? name : undefined);
  const node = everyNode(data.graph).find((one) => one.name === step);
  let details = html`<${Overview} outline=${outline} heading=${heading} />`;
  if (trail.length) details = html`<${PlaceDetails} ...${{ outline, trail, node }} />`;
  else if (node) details = html`<${StepDetails} ...${{ outline, node }} />`;

  return html`<${Panes} kind="three" subject=${step ? `${kind}/${name}` : ""} home=${outline.home} details=${details}>
    <${GraphView} graph=${data.graph} paint=${paint} chosen=${step} legend=${LEGEND} />
    <${Timeline} outline=${outline} trail=${trail} />
  <//>`;
}

/** @param {{data: RunData}} props */
export function RunFigures({ data: { run } }) {
  const { usage } = run;
  const tokens = usage.input_tokens + usage.output_tokens;
  const figures = [
    ["Time", duration(run.seconds)],
    ["Model calls", number(usage.model_calls)],
    usage.reused_calls > 0 && ["Reused", number(usage.reused_calls)],
    tokens > 0 && ["Tokens", number(tokens)],
    usage.model_calls > 0 && usage.cost !== null && ["Cost", dollars(usage.cost)],
  ];
  return html`<${Figures} figures=${figures} />`;
}

/** @param {Outline} outline @returns {Paint} */
function paintOf(outline) {
  return {
    node({ name }) {
      const step = outline.steps.get(name);
      return {
        state: step ? "taken" : "idle",
        badges: step ? badgesOf(step) : [],
        href: outline.stepLink(name),
      };
    },
    arrow({ step, id }) {
      const times = outline.steps.get(step)?.taken[id] ?? 0;
      return { state: times ? "taken" : "idle", times };
    },
  };
}

/** @param {Step} step */
function badgesOf({ visits, items, outcomes }) {
  const several = visits + items > 1;
  return [
    visits > 1 && html`<${Badge}>${count(visits, "visit")}<//>`,
    items > 0 && html`<${Badge}>${count(items, "item")}<//>`,
    ...outcomes.map(
      ([outcome, times]) =>
        outcome !== "ok" &&
        html`<${Badge} status=${outcome}>${several ? `${number(times)} ${outcome}` : outcome}<//>`,
    ),
  ].filter(Boolean);
}
