// What the console reads of the API's answers. /openapi.json has them in full. Times are RFC 3339, in UTC.

export type Period = { since: string; until: string };
export type Evidence = { position: number; time: string; decision: string | null; text: string };
export type Telling = { summary: string[]; caveats: string[]; evidence: Evidence[] };
export type Resource = "millicores" | "memory" | "gpus";
export type Capacity = Record<Resource, number>;
export type Workload = { kind: string; namespace: string; name: string };
export type Pod = { namespace: string; name: string; uid: string };
export type Bill = { node_hours: number; cost: number | null; unpriced_hours: number };

export type MarkKind = "scale_up" | "scale_down" | "failure" | "backoff" | "change" | "restart" | "gap";
export type Mark = Period & { kind: MarkKind; count: number; text: string; decision: string | null };
export interface Chronicle extends Period, Telling {
  log: Period;
  live: boolean;
  step: string;
  times: string[];
  nodes: Record<string, number[]>;
  pending: number[];
  pending_at: (string | null)[];
  requested: Record<Resource, number[]>;
  allocatable: Record<Resource, number[]>;
  marks: Mark[];
}

export type Fullness = { allocatable: Capacity; requested: Capacity };
export interface GroupState extends Fullness {
  name: string;
  target: number;
  min: number;
  max: number;
  ready: number;
  upcoming: number;
  unneeded: number;
  trouble: string | null;
}
export interface NodeState extends Fullness {
  name: string;
  group: string | null;
  readiness: string;
  pods: number;
  why: string | null;
}
export interface WorkloadState {
  workload: Workload;
  placed: number;
  pending: number;
  oldest: { pod: Pod; since: string } | null;
  why: string | null;
}
export type Snapshot = Telling & { at: string; groups: GroupState[]; workloads: WorkloadState[]; nodes: NodeState[] };

export type Line = { level: "warning" | "info" | "detail" | "trace"; text: string };
export interface DecisionSummary {
  id: string;
  position: number;
  time: string;
  kinds: string[];
  build: string;
  policy: string;
  proposal: boolean;
  lines: Line[];
}
export type DecisionPage = { items: DecisionSummary[]; next: number | null };
export type Step<T> = { time: string; text: string; data: T };
export interface Decision extends DecisionSummary {
  plan: Record<"purchases" | "setbacks" | "removals", { group: string }[]>;
  actions: (Step<unknown> & { outcomes: Step<{ type: string }>[] })[];
  removals: Step<{ node: string; abandoned: object | null }>[];
}
export type Contender = { group: string; nodes: number; pods: number; scores: string[]; lost_by: string | null };
export type Reasoning = Telling & { rounds: Contender[][]; ruled_out: Record<string, string[]> };

export interface Leg extends Period {
  waited_for: "decision" | "blocked" | "cloud" | "boot" | "scheduler";
  decision: string | null;
  verdict: { group?: string } | null;
}
export interface PodStory {
  pod: Pod;
  workload: Workload;
  wait: Period;
  pending: boolean;
  node: string | null;
  waterfall: Leg[];
  remedies: string[];
}
export interface NodeStory {
  name: string;
  group: string | null;
  instance: string;
  joined: string;
  ready: string | null;
  gone: string | null;
  bought_by: string | null;
  causes: { workload: Workload; pods: number }[];
  removed_by_tidelog: boolean;
  evicted: Pod[];
  bill: Bill;
}
export interface Explanation extends Telling {
  at: string;
  pod: PodStory | null;
  workload: { workload: Workload; replicas: number | null; pending: number; waited: number } | null;
  node: NodeStory | null;
}
export type Match = { subject: string; gone: boolean };
export type Matches = { matches: Match[]; more: number };

export type Blocker = Bill & { what: string; remedy: string; nodes: number; holding: string[] };
export type BlockerRanking = Period & Telling & { total: Bill; blockers: Blocker[] };

export type GroupSettings = { min: number; max: number; price: number | null };
export type Settings = { flags: Record<string, string>; groups: Record<string, GroupSettings> };
export interface Job {
  id: string;
  name: string;
  state: "queued" | "running" | "done" | "failed";
  stage: { name: string; done: number; total: number };
}
export interface Measures {
  cost: number | null;
  core_hours: number;
  gpu_hours: number;
  wait_p99: number;
  wait_total: number;
  evictions: number;
}
export interface Basis extends Period {
  differences: { setting: string; recorded: string; changed: string }[];
  notes: string[];
  gaps: { from: string; until: string; cause: string }[];
  recorded: Measures;
  baseline: Measures;
  assumptions: string[];
}
export type Comparison = Record<"recorded" | "baseline" | "changed" | "change" | "margin", number> & { metric: string };
export type Curve = Record<"nodes" | "hourly_cost" | "waiting", number[]>;
export interface Prediction extends Basis {
  comparisons: Comparison[];
  curves: Record<"recorded" | "baseline" | "changed", Curve> & { step: string; times: string[] };
}
export type Point = Measures & { flags: string[]; on_frontier: boolean };
export type Frontier = Basis & { spending: string[]; points: Point[] };
