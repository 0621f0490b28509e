/* What reports.py and scores.py give. */
import type { Edge, Graph, Run, Text, Usage } from "../run/data.js";

export type Suite = {
  passed: boolean;
  interrupted: boolean;
  cases: number;
  failed: number;
  unmet: string | null;
  keyword: string | null;
  notSelected: number;
  brokenFiles: { file: string; notes: Text[] }[];
  edges: number;
  missed: number;
  workflows: Workflow[];
  texts: string[];
};
export type Workflow = { id: string; graph: Graph; edges: Edge[]; cases: Case[] };
export type Case = { id: string; title: string; passed: boolean; notes: Text[]; run: Run | null };

export type Share = { count: number; total: number; rate: number; low: number; high: number };
export type Members = [name: string, value: Text][];

export type Scores = {
  workflow: string;
  data: string;
  unmet: Text[];
  warnings: Text[];
  badRowCount: number;
  badRows: Text[];
  scorers: [field: string, how: string][];
  trials: Trial[];
  costPoints: CostPoint[];
  tuning?: Tuning;
  texts: string[];
};

export type Savings = { calls: number; tokens: number; cost: number | null };

export type Trial = {
  title: string;
  model: string | null;
  mode: string | null;
  rows: number;
  all_fields: Share;
  fields: [string, Share][];
  validity: [string, Share][];
  median_row_seconds: number;
  usage: Usage;
  judge_usage: Usage | null;
  savings: Savings;
  judge_savings: Savings;
  causes: { name: string; kind: string; step: string; repairs: number; example: Text }[];
  causeCount: number;
  wrongRows: WrongRow[];
  wrongCount: number;
  sets: [string, SetScore][];
  confusions: [field: string, expected: Text, actual: Text, rows: number][];
  unjudged: Text[];
  comparison: Comparison | null;
  nearest: { step: string; field: string; accuracy: Share; f1: number | null }[];
  sure: Sure | null;
};

export type WrongRow = {
  row: number;
  validity: string;
  input: Members;
  structured: Text | null;
  misses: [field: string, expected: Text, actual: Text, reason: Text | null][];
  error: Text | null;
  rejected: Text | null;
};

export type SetScore = Record<"precision" | "recall" | "f1" | "macro_f1", number> &
  Record<"missed" | "extra", [item: Text, rows: number][]>;

export type Comparison = {
  baseline: string;
  changes: [field: string, verdict: string, summary: string][];
  leftOut: string | null;
  rows: { row: number; was: number; input: Members; broken: string[]; fixed: string[] }[];
  rowCount: number;
};

export type Sure = {
  step: string;
  target: number;
  summary: string[];
  points: { level: number; kept: Share; accuracy: Share; isChosen: boolean }[];
};

export type CostPoint = {
  title: string;
  accuracy: Share;
  tokens: number;
  cost: number | null;
  isWinner?: boolean;
  isToday?: boolean;
};

export type Score = { accuracy: Share; tokens_per_row: number; cost_per_row: number | null };
export type Spent = { calls: number; tokens: number; cost: number | null };

export type Tuning = {
  verdict: string;
  searchRows: number;
  heldOutRows: number;
  spent: Spent;
  paid: Spent;
  profile: string | null;
  candidates: {
    vars: Members;
    isWinner: boolean;
    isToday: boolean;
    isRewritten: boolean;
    search: Score | null;
    heldOut: Score | null;
  }[];
};
