// One walk: which accounts were tried or skipped, what each said, who must act and when it ends.

import { counted, dollars, duration, exact, firstNames, words } from "../common/format.js";
import { countdown, dateTime, now } from "../common/time.js";
import { facts, note, pill } from "../common/ui.js";
import { h } from "../vendor/preact.js";
import { resultPill, titleOf } from "./result.js";

/** @type {Record<string, string>} */
const FIXERS = {
  brama: "Brama fixes this.",
  caller: "The caller fixes this.",
  person: "A person must act.",
};

/** @type {Record<string, string>} */
const TONES = {
  refused: "bad",
  failing: "bad",
  served: "good",
  next: "good",
  running: "info",
  skipped: "warn",
  full: "warn",
};

/** @param {Walk} walk */
export function walkView(walk) {
  const { request_id: id, retry_at_ms: retry, fixer, steps, causes, logged } = walk;
  const unserved = causes.reduce((sum, cause) => sum + cause.count, 0);
  const unlisted =
    unserved - new Set(steps.filter((step) => step.code).map((step) => step.account)).size;
  // The refusal's own fixer is only the one who can end it soonest.
  const listsCauses =
    causes.some((cause) => cause.fixer !== fixer) || unlisted > 0 || causes.length > 1;
  const alsoPerson = fixer === "brama" && causes.some((cause) => cause.fixer === "person");
  return [
    h("div", { class: "outcome" }, h("h3", null, titleOf(walk)), resultPill(walk)),
    walk.message && h("p", null, walk.message),
    fixer &&
      note(
        fixer === "person" || alsoPerson ? "bad" : "info",
        alsoPerson
          ? "Brama fixes only part of this, and a person must act too."
          : (FIXERS[fixer] ?? fixer),
        walk.recovery,
      ),
    retry !== null && note("", "Soonest return:", moment(retry)),
    listsCauses && [
      h("h4", null, `${counted(unserved, "account")} ${id ? "did not" : "cannot"} serve`),
      causes.map(causeNote),
    ],
    h(
      "h4",
      null,
      id ? `Walk · ${counted(walk.attempts, "provider call")}` : "Walk · no provider was called",
    ),
    steps.length
      ? h("ol", { class: "steps" }, steps.map(step))
      : h("p", { class: "muted" }, "No account was reached."),
    unlisted > 0 &&
      h(
        "p",
        { class: "muted" },
        `${counted(unlisted, "more account")} could not serve, and ${unlisted === 1 ? "is" : "are"} counted above.`,
      ),
    facts([
      ["Request id", id && h("code", null, id)],
      ["Trace id", walk.trace_id && h("code", null, walk.trace_id)],
      ["Code", fixer && h("code", null, walk.result)],
      ["Client", id && walk.client],
      ["Endpoint", walk.endpoint],
      ["Time", dateTime(walk.at_ms)],
      ...(logged ? figures(logged) : []),
    ]),
  ];
}

/** @type {(request: RequestRow) => [string, Child][]} */
const figures = (request) => [
  ["Team", request.team],
  ["Tags", request.tags.join(", ")],
  ["User", request.user],
  ["Conversation", request.conversation],
  [
    "Tokens",
    request.attempts > 0 &&
      `${exact(request.input_tokens)} in (${exact(request.cached_tokens)} cached), ${exact(request.output_tokens)} out${request.estimated ? ", estimated" : ""}`,
  ],
  ["Cost", request.attempts > 0 && dollars(request.cost_usd)],
  ["Waited", request.waited_ms > 0 && duration(request.waited_ms)],
  ["First token", request.first_token_ms !== null && duration(request.first_token_ms)],
  ["Took", duration(request.duration_ms)],
];

/** @param {Cause} cause */
const causeNote = ({ code, fixer, recovery, count, accounts, until_ms: until }) =>
  note(
    fixer === "person" ? "bad" : "",
    `${words(code)}: ${firstNames(accounts, count)}.`,
    fixer === "person" ? recovery : FIXERS[fixer],
    until !== null && [fixer === "person" ? " Next try " : " Back ", moment(until), "."],
  );

/** @param {Step} step */
function step({ account, route, outcome, code, status, detail, until_ms: until }) {
  const tone = TONES[outcome] ?? "";
  const about = [route, status && `HTTP ${status}`, code].filter(Boolean).join(" · ");
  return h(
    "li",
    { class: tone },
    h("div", { class: "outcome" }, h("b", null, account), pill(tone, words(outcome))),
    h("p", { class: "muted" }, about),
    detail && h("p", { class: "note" }, detail),
    until !== null && h("p", { class: "muted" }, "Back ", moment(until)),
  );
}

/** @param {number} ms */
const moment = (ms) => (ms > now() ? countdown(ms) : `at ${dateTime(ms)}`);
