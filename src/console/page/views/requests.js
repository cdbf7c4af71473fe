// The request log with its filters, the running requests, and how fast providers answer.

import { go, here, href, pick } from "../common/address.js";
import { choice, field, options, valuesOf } from "../common/form.js";
import { compact, counted, dollars, duration, exact, words } from "../common/format.js";
import { useReading } from "../common/reading.js";
import { table } from "../common/table.js";
import { age } from "../common/time.js";
import { aside, card, heading, muted, shown } from "../common/ui.js";
import { LatencyCard } from "../requests/latency.js";
import { resultPill, titleOf } from "../requests/result.js";
import { h } from "../vendor/preact.js";

/** @typedef {Record<string, [label: string, example?: string]>} Filters By the gateway's names. */

/** @type {Filters} */
const USUAL = {
  client: ["Client"],
  model: ["Model or route", "Its exact name"],
  account: ["Account"],
  since: ["Since", "2h or 2026-12-01"],
};

/** @type {Filters} */
const OTHERS = {
  until: ["Until", "1h or 2026-12-01"],
  route: ["Route of the last call"],
  team: ["Team"],
  tag: ["Tag"],
  user: ["User"],
  conversation: ["Conversation"],
  min_cost: ["Cost from", "0.50"],
  min_tokens: ["Tokens from", "100k"],
  min_attempts: ["Calls from", "2"],
  min_duration: ["Duration from", "30s"],
  min_first_token: ["First token from", "5s"],
};

const RESULTS = {
  "": "Any",
  served: "Served",
  refused: "Refused",
  abandoned: "Abandoned",
  running: "Running",
};

/** @type {Column<RequestRow>[]} */
const COLUMNS = [
  {
    name: "Model",
    cell: (it) => [
      h("a", { href: here({ explain: it.request_id }) }, titleOf(it)),
      aside(age(it.at_ms), it.client && ` · ${it.client}`),
    ],
  },
  {
    name: "Result",
    cell: (it) => [resultPill(it), it.attempts > 1 && aside(counted(it.attempts, "call"))],
  },
  {
    name: "Account",
    cell: (it) => it.account && [it.account, it.route !== it.model && aside(it.route)],
  },
  {
    name: "Tokens",
    kind: "number",
    cell: (it) =>
      it.input_tokens + it.output_tokens > 0 &&
      `${it.estimated ? "≈ " : ""}${compact(it.input_tokens)} in, ${compact(it.output_tokens)} out`,
  },
  {
    name: "Cost",
    kind: "number",
    cell: (it) =>
      it.input_tokens + it.output_tokens + (it.cost_usd ?? 0) > 0 &&
      (it.plan_value_usd ? "on a plan" : dollars(it.cost_usd)),
  },
  {
    name: "First token",
    kind: "number",
    cell: (it) => it.first_token_ms !== null && duration(it.first_token_ms),
  },
  { name: "Took", kind: "number", cell: (it) => duration(it.duration_ms) },
];

/** @param {{ query: Query }} props */
export function Requests({ query }) {
  const filters = pick(query, ["result", ...Object.keys(USUAL), ...Object.keys(OTHERS)]);
  const log = useReading("admin/request-log", { ...filters, before: query.before });
  const { running = [], running_count: runningCount = 0, next_cursor: next } = log.data ?? {};
  const isFiltered = Object.values(filters).some(Boolean);
  const keyOf = (/** @type {RequestRow} */ request) => request.request_id;

  return [
    heading("Requests"),
    filterForm(filters, isFiltered),
    log.error?.status !== 400 && h(LatencyCard, { filters }),
    running.length > 0 &&
      card(
        "Running",
        muted(`${exact(runningCount)} on this node`),
        table({ name: "Running", columns: COLUMNS, rows: running, keyOf, none: "" }),
      ),
    card(
      "Ended",
      [
        query.before && h("a", { href: here({ before: "" }) }, "Newest"),
        Boolean(next) && h("a", { href: here({ before: String(next) }) }, "Older"),
      ],
      shown(log, ({ requests }) =>
        table({
          name: "Ended",
          columns: COLUMNS,
          rows: requests,
          keyOf,
          none: isFiltered ? "No request matches." : "No request has ended yet.",
        }),
      ),
    ),
  ];
}

/** @type {(filters: Query, isFiltered: boolean) => Child} */
function filterForm(filters, isFiltered) {
  /** @param {Filters} set */
  const fields = (set) =>
    Object.entries(set).map(([name, [label, placeholder]]) =>
      field(label, { name, placeholder, defaultValue: filters[name] }),
    );
  const { result = "" } = filters;

  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  function submit(event) {
    event.preventDefault();
    go({ ...valuesOf(event.target), before: "" });
  }

  // The key gives the fields the address's values again, after Back or a link.
  return h(
    "form",
    {
      class: "card filters",
      "aria-label": "Filters",
      key: JSON.stringify(filters),
      onSubmit: submit,
    },
    h(
      "div",
      { class: "fields" },
      fields(USUAL),
      choice(
        "Result",
        { name: "result" },
        options({ [result]: words(result), ...RESULTS }, result),
      ),
      h(
        "div",
        { class: "actions" },
        h("button", { class: "primary" }, "Filter"),
        isFiltered && h("a", { href: href("requests") }, "Clear"),
      ),
    ),
    h(
      "details",
      { open: Object.keys(OTHERS).some((name) => filters[name]) },
      h("summary", null, "More filters"),
      h("div", { class: "fields" }, fields(OTHERS)),
    ),
  );
}
