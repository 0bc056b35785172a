// The shapes of `api/` and `service/verbs/page_state.py`, as far as the page uses them.

export interface Status {
  name: string;
  target: string;
  state: "live" | "login_pending" | "reconnecting" | "ended";
  keyboard: "agent" | "human";
  workspace: string;
  cols: number;
  rows: number;
  started_at: number;
  ended_at: number | null;
  forwards: string[] | null;
  running: string | null;
  host: string | null;
  user: string | null;
  reason: string | null;
}

export interface Run {
  run: number;
  kind: string;
  command: string;
  started_at: number;
  caller: "agent" | "human";
  state: "done" | "running" | "killed" | "lost";
  exit_code: number | null;
  duration_s: number | null;
  reason: string | null;
}

export interface Ask {
  id: string;
  message: string;
  at: number;
  /** The run that was going on when it was made. */
  run: number | null;
}

export interface Session extends Status {
  id: string;
  title: string;
  hold: "pinned" | "typing" | "draft" | null;
  half_line: boolean;
  agent_driven: boolean;
  raw_stream: boolean;
  needs_login: boolean;
  prompt_expired: boolean;
  asks: Ask[];
  /** Only the latest. */
  runs: Run[];
}

export interface Approval {
  id: string;
  text: string;
  reason: string;
  session: string | null;
  effect: string;
  parts: { text: string; effect: string; reason: string }[];
  places: { host: string; user: string | null; cwd: string | null; session: string | null }[];
  details: { label: string; value: string }[];
  caller: string;
  held_at: number;
}

export interface FailedApproval extends Approval {
  state: "approved" | "stale";
  failure: string;
}

export type Scope = "session" | "site";

export interface Grant {
  id: string;
  rules: string[];
  scope: Scope;
  scopes: Scope[];
  where: string;
  expires_at: number;
}

export interface Member {
  member: string;
  label: string;
  accent: string;
  available: boolean;
  reason: string | null;
}

export interface Roster {
  workspace: string;
  members: Member[];
}

export interface CrewPane {
  pane: string;
  label: string;
  accent: string;
  workspace: string;
  cwd: string;
  /** Of a worktree of its own. */
  branch: string | null;
  state: "idle" | "working" | "blocked" | "unknown" | "exited";
  /** These three are only for one that has exited. */
  screen: string;
  reason?: string;
  exit_code?: number | null;
  question: string | null;
  options: string[] | null;
}

export interface PaneDiff {
  changed_files: string[];
  diff: string;
  truncated: boolean;
  notices: string[];
}

/** The item of each part of the page's state. A new part in the daemon is one more line here. */
export interface Parts {
  approvals: Approval;
  failed_approvals: FailedApproval;
  grants: Grant;
  panes: CrewPane;
  rosters: Roster;
  sessions: Session;
  workspaces: { path: string; opened_at: number };
}

export interface Size {
  cols: number;
  rows: number;
}
