// What was spent over a range: by everyone for an operator, and by one key for its holder.

import { amend, go, here, pick } from "../common/address.js";
import { download } from "../common/api.js";
import { showing, switcher, withValue } from "../common/form.js";
import { compact, counted, dollars, exact, messageOf, percent } from "../common/format.js";
import { toast } from "../common/overlays.js";
import { SELDOM_MS, useReading } from "../common/reading.js";
import { table } from "../common/table.js";
import { dateTime, now } from "../common/time.js";
import { aside, button, card, facts, heading, muted, shown, tile } from "../common/ui.js";
import { limits } from "../keys/limits.js";
import { Runway, reset, spending } from "../spend/budgets.js";
import { RANGES, UsageCard } from "../spend/usage.js";
import { h } from "../vendor/preact.js";

const GROUPS = { client: "Client", team: "Team", model: "Model", account: "Account", tag: "Tag" };
const DATES = "dates";

/** @param {{ query: Query }} props */
export const Spend = ({ query }) => [
  h(Report, { title: "Spend", path: "admin/usage", groups: GROUPS, query }),
  h(Runway, {}),
];

/** @param {{ own: OwnKey, query: Query }} props */
export function OwnSpend({ own, query }) {
  const team = own.team_budget;
  const terms = card(
    "This key",
    null,
    h(
      "div",
      { class: "padded" },
      facts([
        ["Spent", spending(own)],
        ["Starts again", own.resets_at && reset(own.resets_at)],
        [`Team ${own.team}`, team && spending(team)],
        ["Limits", limits(own)],
        ["Ends", own.expires_at && dateTime(own.expires_at)],
      ]),
    ),
  );
  return h(
    Report,
    {
      title: `Spend of ${own.name}`,
      path: "key/usage",
      groups: { model: "Model", tag: "Tag" },
      query,
    },
    terms,
  );
}

/** @param {{ title: string, path: UsagePath, groups: Choices, query: Query, children?: Child }} props */
function Report({ title, path, groups, query, children }) {
  const names = Object.keys(groups);
  const by = names.find((name) => name === query.by) ?? names[0] ?? "";
  const narrowing = pick(query, names);
  const filters = { ...narrowing, since: query.since || "30d", until: query.until };
  const reading = useReading(path, { ...filters, by }, { every: SELDOM_MS });
  const exportCsv = () =>
    download(
      path,
      { ...filters, by, format: "csv" },
      `brama-spend-by-${by}-${filters.since}-to-${filters.until || today()}.csv`,
    ).catch((error) => toast(messageOf(error)));
  const chips = Object.entries(narrowing).filter(([, value]) => value);

  return [
    heading(title, rangePicker(filters)),
    children,
    chips.length > 0 &&
      h(
        "div",
        { class: "actions" },
        chips.map(([name, value]) =>
          h(
            "a",
            {
              class: "chip",
              href: here({ [name]: "" }),
              "aria-label": `Stop filtering by ${name}`,
            },
            `${groups[name]}: ${value} ×`,
          ),
        ),
      ),
    reading.data && tiles(reading.data.totals),
    h(UsageCard, {
      path,
      filters,
      measure: query.measure ?? "cost",
      choose: (measure) => go({ measure }),
    }),
    card(
      "Breakdown",
      [
        switcher("Group by", groups, by, (name) => go({ by: name })),
        button("Download CSV", exportCsv),
      ],
      shown(reading, ({ rows }) => [
        table({
          name: "Breakdown",
          rows,
          keyOf: (row) => nameIn(row, by),
          none: "No call in this range.",
          columns: columns(by, groups[by] ?? by),
        }),
        by === "tag" &&
          h("p", { class: "foot muted" }, "A call with several tags counts under each of them."),
      ]),
    ),
  ];
}

const today = () => new Date(now()).toISOString().slice(0, 10);

/** @param {Query} filters */
function rangePicker({ since = "", until = "" }) {
  const isPreset = /^\d+[a-z]+$/.test(since) && !until;
  const ranges = {
    ...RANGES,
    ...(isPreset && !(since in RANGES) && { [since]: since }),
    [DATES]: "Dates, in UTC",
  };
  const choose = (/** @type {string} */ range) =>
    go(
      range === DATES
        ? { since: `${today().slice(0, 8)}01`, until: today() }
        : { since: range, until: "" },
    );
  /** @type {(label: string, name: string, value: string) => Child} */
  const date = (label, name, value) =>
    h("input", {
      type: "date",
      "aria-label": label,
      ref: showing(value),
      min: "2000-01-01",
      // A year that is half typed is a date too.
      onChange: withValue((day) => day >= "2000" && amend({ [name]: day })),
    });
  return h(
    "div",
    { class: "actions range" },
    switcher("Range", ranges, isPreset ? since : DATES, choose),
    !isPreset && [date("First day", "since", since), date("Last day", "until", until)],
  );
}

/** @type {(row: UsageRow, by: string) => string} */
const nameIn = (row, by) => row[/** @type {keyof typeof GROUPS} */ (by)] ?? "";

/** @param {Counts} counts A plus marks a sum that leaves out calls without a price. */
const cost = ({ cost_usd: usd, unpriced_calls: unpriced }) =>
  dollars(usd) + (usd !== null && unpriced ? "+" : "");

/** @param {Counts} counts */
const hitRate = ({ cached_tokens: cached, input_tokens: input }) =>
  input ? percent(cached / input) : "–";

/** @param {Counts} totals */
function tiles(totals) {
  const {
    unpriced_calls: unpriced,
    unmeasured_calls: estimated,
    plan_value_usd: planValue,
  } = totals;
  const caveats = [
    unpriced && `${counted(unpriced, "call")} without a price`,
    estimated && `${counted(estimated, "call")} estimated`,
    planValue && `and ${dollars(planValue)} worth on plans`,
  ];
  return h(
    "dl",
    { class: "tiles" },
    tile("Cost", cost(totals), caveats.filter(Boolean).join(", ") || "in US dollars"),
    tile("Calls", exact(totals.requests), `${exact(totals.failures)} failed`),
    tile(
      "Tokens",
      compact(totals.input_tokens + totals.output_tokens),
      `${compact(totals.input_tokens)} in, ${compact(totals.output_tokens)} out`,
    ),
    tile("Cache hit rate", hitRate(totals), "of input tokens"),
  );
}

/** @type {(by: string, label: string) => Column<UsageRow>[]} */
const columns = (by, label) => [
  {
    name: label,
    cell: (row) =>
      nameIn(row, by)
        ? h("a", { href: here({ [by]: nameIn(row, by) }) }, nameIn(row, by))
        : muted(`No ${by}`),
  },
  {
    name: "Cost",
    kind: "number",
    cell: (row) => [
      cost(row),
      row.plan_value_usd > 0 && aside(`${dollars(row.plan_value_usd)} on plans`),
    ],
  },
  {
    name: "Calls",
    kind: "number",
    cell: (row) => [
      exact(row.requests),
      row.failures > 0 && aside(`${exact(row.failures)} failed`),
    ],
  },
  { name: "Input tokens", kind: "number", cell: (row) => exact(row.input_tokens) },
  { name: "Output tokens", kind: "number", cell: (row) => exact(row.output_tokens) },
  { name: "Cache hit rate", kind: "number", cell: hitRate },
];
