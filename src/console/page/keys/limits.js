// A key's allowlists and rates, in words.

import { compact } from "../common/format.js";
import { muted } from "../common/ui.js";
import { h } from "../vendor/preact.js";

/** @param {Key} key */
export function limits({
  models,
  accounts,
  requests_per_minute: requests,
  tokens_per_minute: tokens,
  max_wait: wait,
}) {
  const lines = [
    models && `Models: ${models.join(", ") || "none"}`,
    accounts && `Accounts: ${accounts.join(", ") || "none"}`,
    requests && `${compact(requests)} requests a minute`,
    tokens && `${compact(tokens)} tokens a minute`,
    wait && `Waits up to ${wait}`,
  ].filter((line) => typeof line === "string");
  return lines.length ? lines.map((line) => h("div", null, line)) : muted("None");
}
