// Budgets and plan windows: how full each is, and when it will run out.

import { compact, counted, dollars, percent } from "../common/format.js";
import { SELDOM_MS, useReading } from "../common/reading.js";
import { table } from "../common/table.js";
import { countdown } from "../common/time.js";
import { aside, card, meter, muted, pill, shown, toneOfUse } from "../common/ui.js";
import { h } from "../vendor/preact.js";

/** @type {Record<string, string>} */
const WITHIN = { total: "in total", day: "today", week: "this week", month: "this month" };

/** @param {Budget} budget What is spent, against each limit that is set. */
export function spending({
  spent_usd: spent,
  budget_usd: usd,
  tokens_spent: tokens,
  token_budget: allowed,
  budget_period: period,
}) {
  const within = WITHIN[period];
  if (usd === null && allowed === null) return [dollars(spent), aside(`${within}, no budget`)];
  return [
    usd !== null && gauge(usd ? spent / usd : 1, `${dollars(spent)} of ${dollars(usd)} ${within}`),
    allowed !== null &&
      gauge(
        allowed ? (tokens ?? 0) / allowed : 1,
        `${compact(tokens ?? 0)} of ${compact(allowed)} tokens ${within}`,
      ),
  ];
}

/** @type {(used: number, text: string) => Child} */
const gauge = (used, text) =>
  h("div", { class: `gauge ${toneOfUse(used)}` }, meter(used), h("span", null, text));

/** @param {string | null} at */
export const reset = (at) => (at ? countdown(at) : muted("Never"));

export function Runway() {
  const reading = useReading("admin/runway", {}, { every: SELDOM_MS });
  const windows = reading.data?.plan_windows ?? [];
  return [
    card(
      "Budgets",
      null,
      shown(reading, ({ budgets }) =>
        table({
          name: "Budgets",
          rows: budgets,
          keyOf: ({ kind, name }) => `${kind} ${name}`,
          none: "No key, team or account has a budget.",
          columns: [
            { name: "Owner", cell: ({ kind, name }) => [name, aside(kind)] },
            { name: "Spent", cell: spending },
            {
              name: "Runs out, at the recent pace",
              cell: (it) => (it.exhausted ? pill("bad", "Spent") : runsOut(it.runs_out_at)),
            },
            { name: "Starts again", cell: (it) => reset(it.resets_at) },
          ],
        }),
      ),
    ),
    windows.length > 0 &&
      card(
        "Plans",
        null,
        table({
          name: "Plans",
          rows: windows,
          keyOf: ({ provider, window }) => `${provider} ${window}`,
          none: "",
          columns: [
            {
              name: "Window",
              cell: (it) => [
                `${it.provider} · ${it.window}`,
                aside(counted(it.accounts, "account")),
              ],
            },
            { name: "Used", cell: (it) => gauge(it.used_fraction, percent(it.used_fraction)) },
            {
              name: "Runs out, at the recent pace",
              cell: (it) =>
                it.used_fraction >= 1 ? pill("bad", "Spent") : runsOut(it.runs_out_at),
            },
            {
              name: "Next reset",
              cell: (it) => (it.next_reset_at ? countdown(it.next_reset_at) : muted("Unknown")),
            },
          ],
        }),
      ),
  ];
}

/** @param {string | null} at */
const runsOut = (at) => (at ? countdown(at) : muted("Not in sight"));
