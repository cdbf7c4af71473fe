// The newest requests that met a failure. Each opens into its walk.

import { get } from "./api.js";
import { button, find, html, note, show } from "./dom.js";
import { counted, messageOf } from "./format.js";
import { age } from "./time.js";
import { openWalk, resultPill } from "./walk.js";

const MOST_LISTED = 50;

const panel = find("#refusals", HTMLElement);

/** @type {Walk[]} */
let walks = [];

export async function loadRefusals() {
  let failure;
  try {
    const query = { limit: String(MOST_LISTED) };
    walks = /** @type {{ requests: Walk[] }} */ (await get("admin/requests", query)).requests;
  } catch (error) {
    failure = note("warn", "Refusals could not be read.", messageOf(error));
  }
  // Closing a walk returns the focus to its row, which must still be there.
  if (document.querySelector("#walk-dialog[open]")) return;
  // A burst of refusals must not push out the row that the reader is on.
  const held = panel.querySelector("li:focus-within");
  const rows = walks.map(row);
  const key = held?.getAttribute("data-key");
  if (held && !walks.some((walk) => walk.request_id === key))
    rows.push(/** @type {Element} */ (held.cloneNode(true)));
  show(
    panel,
    failure,
    rows.length
      ? html("ul", {}, rows)
      : !failure && html("p", { class: "empty" }, "No request has met a failure."),
  );
}

/** @param {Walk} walk */
function row(walk) {
  const said = walk.message ?? `Served after ${counted(walk.attempts ?? 0, "call")}`;
  return html(
    "li",
    { "data-key": walk.request_id },
    button(
      { class: "refusal", "aria-haspopup": "dialog" },
      () => openWalk(walk),
      html("b", {}, walk.model ?? walk.endpoint),
      resultPill(walk),
      html("span", { class: "muted" }, walk.client && `${walk.client} · `, said),
      age(walk.at_ms),
    ),
  );
}
