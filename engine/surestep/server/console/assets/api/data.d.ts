/* What the server sends: see views.py, waits.py and forms.py. Values come as JSON text, so numbers stay exact. */

export type Problem = { path: string; message: string };

export type About = {
  isLocal: boolean;
  reveals: boolean;
  canRerun: boolean;
  namesUsers: boolean;
  user: string | null;
};

export type Member = { name: string; required: boolean; field: number; fixed?: string };
export type Option = { label: string; json: string };
export type Field = {
  title?: string;
  description?: string;
  hint?: string;
  default?: string;
  nullable?: boolean;
} & (
  | { kind: "text"; long: boolean; format?: string | null }
  | { kind: "number"; whole: boolean }
  | { kind: "json" }
  | { kind: "choice"; options: Option[] }
  | { kind: "object"; members: Member[] }
  | { kind: "list"; item: number; least: number; most: number | null }
  | { kind: "union"; ways: { label: string; field: number }[] }
);

export type Preview = {
  id: string;
  step: string;
  kind: "ask" | "chat" | "confirm" | "interrupted";
  text: string;
  asked: string;
  deadline: string | null;
};
export type Wait = Preview & {
  state: "open" | "closed" | "answered" | "declined" | "timeout";
  form?: Field[];
  call?: { tool: string; description: string | null; args: string };
  answer?: string;
  by?: string | null;
  ended?: string;
};
export type WaitPage = {
  workflow: string;
  status: string;
  said: string | null;
  error: string | null;
  wait: Wait;
  turns: Wait[];
  others: Preview[];
};

export type Paged<Run> = { runs: Run[]; next: string | null };
export type WaitingRun = {
  run_id: string;
  workflow: string;
  input: string | null;
  waits: Preview[];
  more: number;
};
export type ListedRun = {
  run_id: string;
  workflow: string;
  status: string;
  created: string;
  updated: string;
};

export type RunPage = {
  workflow: string;
  status: string;
  created: string | null;
  profile: string | null;
  profiles: string[];
  steps: string[];
  canResume: boolean;
  canCancel: boolean;
  waits: Preview[];
  family: string[];
  view: unknown;
};

export type Side = {
  workflow: string;
  status: string;
  profile: string | null;
  usage: {
    model_calls: number;
    reused_calls: number;
    input_tokens: number;
    output_tokens: number;
    cost: number | null;
  };
};
export type Section = {
  name: string;
  same: boolean;
  rows: { label: string; sides: [string, boolean][][] }[];
};
export type Comparison = { sides: Side[]; sections: Section[]; leftOut: number };

export type Workflow = {
  key: string;
  name: string | null;
  description?: string | null;
  form?: Field[] | null;
  profiles?: string[];
  profile?: string | null;
  findings: { place: string; severity: string; message: string }[];
};
