// What the admin routes answer, as far as the page reads it. For the type checker only.

type UsagePath = "admin/usage" | "key/usage";

/** What a GET answers, by its path below `/v1`. */
interface Reads extends Record<UsagePath, UsageReport> {
  readyz: { draining: boolean };
  key: OwnKey;
  "subscription-pool": Pool;
  "admin/token": TokenHolder;
  "admin/providers": { providers: Provider[] };
  "admin/models": { data: Model[]; errors: Envelope[] };
  "admin/keys": KeyList;
  "admin/teams": { teams: Team[] };
  "admin/runway": { budgets: BudgetRunway[]; plan_windows: WindowRunway[] };
  "admin/journal": { entries: JournalEntry[] };
  "admin/latency": LatencyReport;
  "admin/request-log": RequestLog;
  "admin/requests": { requests: Walk[] };
  "admin/explain": Walk;
  [request: `admin/requests/${string}`]: Walk;
}

/** The same for a POST. */
interface Writes {
  "plan-usage": Pool;
  "admin/check/accounts": { accounts: AccountCheck[] };
  "admin/check/model": { ok: boolean; reason: string | null };
  "admin/keys": CreatedKey;
  "admin/keys/rotate": CreatedKey;
  "admin/keys/update": KeyList;
  "admin/keys/revoke": KeyList;
  "admin/teams": unknown;
  "admin/teams/remove": unknown;
  [action: `admin/subscription-pool/${string}`]: Acted;
}

interface TokenHolder {
  name: string | null;
  read_only: boolean;
}

interface Pool {
  unserved: Unserved[];
  left_out: { id: string; cause: string }[];
  errors: Envelope[];
  subscriptions: Account[];
  revisions: Record<string, string>;
}

interface Unserved extends Target {
  provider: string;
  is_failing: boolean;
  detail: string;
  returns_at_ms: number | null;
}

interface Envelope {
  failure_point: string;
  detail?: string;
  context?: { subscription?: string; attempted_at_ms?: string };
}

interface Account {
  id: string;
  provider: string;
  login: string | null;
  priority: number;
  max_concurrent: number | null;
  budget_usd: number | null;
  budget_period: string;
  configured: { place: string; credential: string | null } | null;
  signs_in: boolean;
  has_usage_report: boolean;
  can_unblock: boolean;
  state: string;
  needs_person: string | null;
  holds_grant: boolean;
  holds_identity: boolean;
  retired: boolean;
  retired_with_group: boolean;
  quarantined_until_ms: number | null;
  credential: { state: string; cause: string | null; expires_at_ms: number | null };
  blocks: Block[];
  degraded: Degradation[];
  over_budget: string | null;
  limits: Limit[];
  stale: boolean;
  measured: Measured;
  automatic_sign_in: SignIn;
}

interface Target {
  model: string | null;
  endpoint: string | null;
}

interface Degradation extends Target {
  cause: string;
  since_ms: number;
}

interface Block extends Target {
  blocked_until_ms: number;
  quota_exhausted: boolean;
  reason: string;
}

interface Limit {
  limit_id: string;
  used_fraction: number | null;
  resets_at_ms: number | null;
  recorded_at_ms: number;
}

interface Measured {
  requests: number;
  failures: number;
  input_tokens: number;
  output_tokens: number;
  unmeasured_calls: number;
}

interface SignIn {
  state: string;
  failure: { code: string; detail: string; stage: string | null } | null;
  last_attempt: { result: string; at_ms: number } | null;
  stages: string[];
  run_id: string | null;
  waiting_for: string | null;
}

interface Counts extends Measured {
  answered: number;
  abandoned: number;
  unfinished: number;
  cached_tokens: number;
  unpriced_calls: number;
  cost_usd: number | null;
  plan_value_usd: number;
}

interface UsageRow extends Counts {
  at_ms?: number;
  client?: string;
  team?: string;
  model?: string;
  account?: string;
  tag?: string;
}

interface UsageReport {
  rows: UsageRow[];
  totals: Counts;
  since_ms: number | null;
}

interface Budget {
  budget_usd: number | null;
  spent_usd: number;
  token_budget: number | null;
  tokens_spent: number | null;
  budget_period: string;
  resets_at: string | null;
}

interface BudgetRunway extends Budget {
  kind: string;
  name: string;
  exhausted: boolean;
  runs_out_at: string | null;
}

interface WindowRunway {
  provider: string;
  window: string;
  accounts: number;
  used_fraction: number;
  next_reset_at: string | null;
  runs_out_at: string | null;
}

interface Key extends Budget {
  name: string;
  source: string;
  revoked: boolean;
  expired: boolean;
  team: string | null;
  models: string[] | null;
  accounts: string[] | null;
  requests_per_minute: number | null;
  tokens_per_minute: number | null;
  max_wait: string | null;
  expires_at: string | null;
}

interface OwnKey extends Key {
  team_budget: Budget | null;
}

interface KeyList {
  keys: Key[];
  warnings: string[];
}

interface CreatedKey {
  name: string;
  key: string;
  old_key_ends_at?: string;
  warnings: string[];
}

interface Team extends Budget {
  name: string;
  source: string;
  clients: string[];
}

interface RequestRow {
  request_id: string;
  at_ms: number;
  client: string | null;
  team: string | null;
  tags: string[];
  user: string | null;
  conversation: string | null;
  endpoint: string;
  model: string | null;
  route: string | null;
  account: string | null;
  attempts: number;
  result: string;
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  estimated: boolean;
  cost_usd: number | null;
  plan_value_usd: number;
  waited_ms: number;
  first_token_ms: number | null;
  duration_ms: number;
}

interface RequestLog {
  running: RequestRow[];
  running_count: number;
  requests: RequestRow[];
  next_cursor: number | null;
}

interface Latency {
  requests: number;
  unanswered: number;
  first_token: { p50_ms: number; p95_ms: number } | null;
  whole_answer: { p50_ms: number } | null;
}

interface RouteLatency extends Latency {
  route: string;
  accounts: (Latency & { account: string })[];
}

interface LatencyReport {
  requests: number;
  oldest_at_ms: number | null;
  has_more: boolean;
  routes: RouteLatency[];
}

interface Walk {
  request_id: string | null;
  trace_id: string | null;
  at_ms: number;
  client: string;
  endpoint: string;
  model: string;
  result: string;
  message: string | null;
  fixer: string | null;
  recovery: string | null;
  retry_at_ms: number | null;
  attempts: number;
  steps: Step[];
  causes: Cause[];
  logged?: RequestRow;
}

interface Step {
  account: string;
  route: string;
  outcome: string;
  code: string | null;
  status: number | null;
  detail: string | null;
  until_ms: number | null;
}

interface Cause {
  code: string;
  fixer: string;
  recovery: string;
  count: number;
  accounts: string[];
  until_ms: number | null;
}

interface Model {
  id: string;
  owned_by: string;
  lifecycle: string;
  routes?: string[];
  split?: Share[];
  context_window?: number;
  max_tokens: number | null;
  shutdown_date?: string;
  successor?: string;
  price?: Price;
  learnt?: { hints: string[]; is_certain: boolean; until_ms: number; address_of?: string }[];
}

interface Price {
  input: number;
  output: number;
  cache_read?: number;
  per_image?: number;
  per_minute?: number;
  characters?: number;
}

interface Share {
  route: string;
  share: number;
  share_now: number;
  state: string;
  detail: string | null;
}

interface JournalEntry {
  at_ms: number;
  kind: string;
  actor: string;
  admin?: string;
  reason: string;
  result: string;
  detail: string | null;
  subscription_id?: string;
  client?: string;
  team?: string;
  task?: string;
}

interface Provider {
  id: string;
  configured: boolean;
  needs_key: boolean;
  takes_grants: boolean;
}

interface AccountCheck {
  ok: boolean | null;
  detail: string;
}

interface Acted {
  ok: boolean;
  result: string;
  detail?: string | null;
  changed?: number;
}
