// One walk: which accounts were tried or skipped, what each said, who must act and when it ends.

import { get } from "./api.js";
import { facts, find, html, note, pill, show } from "./dom.js";
import { counted, messageOf, words } from "./format.js";
import { countdown, now } from "./time.js";

const REQUEST_ID = /^req_[0-9a-f]+$/;

/** @type {Record<string, string>} */
const FIXERS = {
  brama: "Brama fixes this.",
  caller: "The caller fixes this.",
  person: "A person must act.",
};

/** @type {Record<string, string>} */
const TONES = { refused: "bad", served: "good", next: "good", skipped: "warn" };

const dialog = find("#walk-dialog", HTMLDialogElement);
const subject = find("#explain-subject", HTMLInputElement);

/** @param {Walk} walk */
export function resultPill({ result, fixer }) {
  if (result === "served" || result === "would_serve") return pill("good", words(result));
  return pill(fixer === "person" ? "bad" : "warn", words(result));
}

/** @param {Walk} walk */
export function openWalk(walk) {
  const { request_id: id, retry_at_ms: retry, fixer, steps } = walk;
  open(
    id ? "What happened" : "What would happen now",
    html(
      "div",
      { class: "outcome" },
      html("h3", {}, walk.model ?? walk.endpoint),
      resultPill(walk),
    ),
    walk.message && html("p", {}, walk.message),
    fixer && note(fixer === "person" ? "bad" : "info", FIXERS[fixer] ?? fixer, walk.recovery),
    retry !== null && note("", "Soonest return:", moment(retry)),
    html(
      "h4",
      {},
      id
        ? `Walk · ${counted(walk.attempts ?? 0, "provider call")}`
        : "Walk · no provider was called",
    ),
    steps.length
      ? html("ol", { class: "steps" }, steps.map(step))
      : html("p", { class: "muted" }, "No account was reached."),
    facts([
      ["Request id", id && html("code", {}, id)],
      ["Trace id", walk.trace_id && html("code", {}, walk.trace_id)],
      ["Code", fixer && html("code", {}, walk.result)],
      ["Client", walk.client],
      ["Endpoint", walk.endpoint],
      ["Time", new Date(walk.at_ms).toLocaleString()],
    ]),
  );
}

/** @param {Step} step */
function step({ account, route, outcome, code, status, detail, until_ms: until }) {
  const tone = TONES[outcome] ?? "";
  const about = [route, status && `HTTP ${status}`, code].filter(Boolean).join(" · ");
  return html(
    "li",
    { class: tone },
    html("div", { class: "outcome" }, html("b", {}, account), pill(tone, words(outcome))),
    html("p", { class: "muted" }, about),
    detail && html("p", { class: "note" }, detail),
    until !== null && html("p", { class: "muted" }, "Back ", moment(until)),
  );
}

/** @param {number} ms */
const moment = (ms) => (ms > now() ? countdown(ms) : `at ${new Date(ms).toLocaleString()}`);

/** @type {(title: string, ...content: import("./dom.js").Child[]) => void} */
function open(title, ...content) {
  show(find("#walk-title", HTMLElement), title);
  show(find("#walk", HTMLElement), ...content);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

/** @type {(name: string) => Promise<Walk>} */
const explain = (name) =>
  REQUEST_ID.test(name) ? get(`admin/requests/${name}`) : get("admin/explain", { model: name });

find("#explain", HTMLFormElement).addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    openWalk(await explain(subject.value.trim()));
  } catch (error) {
    open("No walk to show", note("warn", "", messageOf(error)));
  }
});

dialog.addEventListener("click", (event) => {
  if (event.target === dialog && event.offsetX < 0) dialog.close();
});
