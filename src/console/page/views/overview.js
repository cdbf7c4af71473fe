// The first view: the verdict, the accounts, and what has happened lately.

import { AccountList } from "../accounts/list.js";
import { Verdict, troubles } from "../accounts/verdict.js";
import { go } from "../common/address.js";
import { switcher } from "../common/form.js";
import { Refusals } from "../requests/refusals.js";
import { RANGES, UsageCard } from "../spend/usage.js";
import { h } from "../vendor/preact.js";
import { Connect } from "./connect.js";

/** @param {{ pool: Pool, query: Query }} props */
export function Overview({ pool, query }) {
  if (!pool.subscriptions.length)
    return [h("div", { class: "notices" }, troubles(pool)), h(Connect, { pool, query })];
  const since = Object.keys(RANGES).find((range) => range === query.since) ?? "24h";
  return [
    h(Verdict, { pool }),
    h(
      "div",
      { class: "columns" },
      h(AccountList, { pool, query }),
      h(
        "div",
        { class: "side" },
        h(UsageCard, {
          path: "admin/usage",
          filters: { since },
          measure: query.measure ?? "calls",
          choose: (measure) => go({ measure }),
          tools: switcher("Period", RANGES, since, (range) => go({ since: range })),
        }),
        h(Refusals, {}),
      ),
    ),
  ];
}
