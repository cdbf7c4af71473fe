// The newest requests that met a failure. Each opens into its walk.

import { go } from "../common/address.js";
import { counted } from "../common/format.js";
import { useReading } from "../common/reading.js";
import { age } from "../common/time.js";
import { button, card, empty, muted, shown } from "../common/ui.js";
import { useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { resultPill, titleOf } from "./result.js";

export function Refusals() {
  const reading = useReading("admin/requests", { limit: "50" });
  // A burst of refusals must not push out the row that the reader was last on.
  const [held, hold] = useState(/** @type {Walk | null} */ (null));

  /** @param {Walk} walk */
  function row(walk) {
    const said = walk.message ?? `Served after ${counted(walk.attempts, "call")}`;
    const content = [
      h("b", null, titleOf(walk)),
      resultPill(walk),
      muted(walk.client && `${walk.client} · `, said),
      age(walk.at_ms),
    ];
    const attributes = { class: "refusal", "aria-haspopup": "dialog", onFocus: () => hold(walk) };
    return h(
      "li",
      { key: walk.request_id },
      button(content, () => go({ explain: walk.request_id ?? "" }), attributes),
    );
  }

  return card(
    "Recent refusals",
    null,
    shown(reading, ({ requests }) => {
      const isGone = held && !requests.some((walk) => walk.request_id === held.request_id);
      const walks = isGone ? [...requests, held] : requests;
      return walks.length
        ? h("ul", { class: "refusals" }, walks.map(row))
        : empty("No request has met a failure.");
    }),
  );
}
