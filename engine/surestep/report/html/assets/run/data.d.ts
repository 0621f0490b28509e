/* What trace.py and drawing.py give. */
import type { Tone } from "../ui/components.js";

/** A number in the table of texts. */
export type Text = number;
export type Tally = [outcome: string, count: number][];

export type RunData = { graph: Graph; run: Run; texts: string[] };

export type Usage = {
  model_calls: number;
  reused_calls: number;
  input_tokens: number;
  output_tokens: number;
  cost: number | null;
};

/** `seconds` is working time. A figure that is zero or unknown is absent. */
export type Spending = {
  seconds: number;
  calls?: number;
  tokensIn?: number;
  tokensOut?: number;
  cost?: number;
};

export type Remark = { text: Text; place: string | null };
export type Stop = Remark & { at: string; resumed: string | null };

export type Run = {
  id: string;
  status: string;
  began: string | null;
  seconds: number;
  usage: Usage;
  input: Text;
  settings: Text | null;
  structured: Text | null;
  answer: Text | null;
  rejected: Text | null;
  warnings: Remark[];
  warningsLeftOut: number;
  waiting: Remark[];
  waitingLeftOut: number;
  stops: Stop[];
  steps: Step[];
  places: Place[];
  placeCount: number;
};

export type Step = Spending & {
  name: string;
  visits: number;
  items: number;
  outcomes: Tally;
  taken: Record<string, number>;
};

/** A visit, which has a `number`, or an item, which has an `index`. */
export type Place = Spending & {
  id: string;
  step: string;
  outcome: string;
  start: number;
  idle?: number;
  number?: number;
  index?: number;
  item?: string;
  confidence?: number;
  entries: Entry[];
  children: Place[];
  /** Of all its children, those that are left out too. */
  outcomes?: Tally;
};

export type Entry = {
  title: string;
  note?: string;
  tone?: Tone;
  after?: number;
  parts: Part[];
  shots?: Shot[];
};
export type Shot = { row: number; similarity: number | null; text: Text; output: Text };
export type Part = { label?: string; text: Text; style?: "prose" | "aside" | "folded" | "reply" };

export type Level = { start: string | null; nodes: GraphNode[]; edges: Arrow[] };
export type Graph = Level & { name: string; description: string | null; file: string };

export type GraphNode = {
  name: string;
  label: string;
  details: string[];
  each: boolean;
  description: string | null;
  position: string;
  edges: Edge[];
  inner: Level | null;
};

export type Arrow = {
  id: string;
  kind: string;
  label: string;
  step: string;
  from: string;
  to: string | null;
  ending: "end" | "fail" | null;
};

/** A route, a rule or a policy. */
export type Edge = { id: string; kind: string; label: string; where: string; runs: number };
