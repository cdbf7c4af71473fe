// The aliases and models, with their facts, their shares and the hints that they have refused.

import { amend, here } from "../common/address.js";
import { searchBox } from "../common/form.js";
import { compact, exact, firstNames, words } from "../common/format.js";
import { SELDOM_MS, useReading } from "../common/reading.js";
import { table } from "../common/table.js";
import { countdown } from "../common/time.js";
import { aside, card, heading, meter, muted, note, pill, shown } from "../common/ui.js";
import { h } from "../vendor/preact.js";

const MOST_ROUTES = 4;

/** @type {Record<string, string>} */
const TONES = { degraded: "warn", unavailable: "bad", deprecated: "warn", retired: "bad" };

/** @type {[keyof Price, string][]} */
const RATES = [
  ["input", "in"],
  ["output", "out"],
  ["cache_read", "cached"],
  ["per_image", "an image"],
  ["per_minute", "a minute"],
  ["characters", "a million characters"],
];

/** @param {Model} model */
const link = ({ id }) =>
  h("a", { href: here({ explain: id }), title: "Explain what a request would meet" }, id);

/** @type {Column<Model>[]} */
const SIZES = [
  {
    name: "Context",
    kind: "number",
    cell: (it) => (it.context_window ? compact(it.context_window) : muted("Unknown")),
  },
  {
    name: "Output",
    kind: "number",
    cell: (it) => (it.max_tokens ? compact(it.max_tokens) : muted("Unknown")),
  },
];

/** @type {Column<Model>[]} */
const ALIAS_COLUMNS = [
  { name: "Name", cell: link },
  {
    name: "Routes",
    cell: ({ routes = [], split }) => (split ? split.map(share) : inOrder(routes)),
  },
  ...SIZES,
];

/** @type {Column<Model>[]} */
const MODEL_COLUMNS = [
  { name: "Model", cell: link },
  { name: "Notes", cell: notes },
  {
    name: "Price, for a million tokens",
    cell: ({ price }) => (price ? rates(price) : muted("Unknown")),
  },
  ...SIZES,
];

/** @param {{ query: Query }} props */
export function Models({ query }) {
  const reading = useReading("admin/models", {}, { every: SELDOM_MS });
  const sought = (query.find ?? "").trim().toLowerCase();
  const keyOf = (/** @type {Model} */ model) => model.id;
  return [
    heading(
      "Models",
      searchBox("Find a model", query.find, (find) => amend({ find })),
    ),
    shown(reading, ({ data, errors }) => {
      const matching = data.filter(({ id }) => id.toLowerCase().includes(sought));
      const models = matching
        .filter((model) => !model.routes)
        .sort((a, b) => Number(!a.learnt) - Number(!b.learnt));
      const none = sought
        ? "Nothing matches."
        : "None is known. Models appear once a provider has an account.";
      return [
        errors.length > 0 &&
          note(
            "warn",
            "Some models could not be listed:",
            firstNames([...new Set(errors.map((error) => error.detail ?? ""))]),
          ),
        card(
          "Aliases and selectors",
          null,
          table({
            name: "Aliases",
            columns: ALIAS_COLUMNS,
            rows: matching.filter((model) => model.routes),
            keyOf,
            none,
          }),
        ),
        card(
          "Provider models",
          null,
          table({ name: "Models", columns: MODEL_COLUMNS, rows: models, keyOf, none }),
        ),
      ];
    }),
  ];
}

/** @param {string[]} routes A selector may have hundreds. */
function inOrder(routes) {
  const list = routes.map((route) => h("div", null, route));
  const rest = list.slice(MOST_ROUTES);
  return [
    list.slice(0, MOST_ROUTES),
    rest.length > 0 && h("details", null, h("summary", null, `${exact(rest.length)} more`), rest),
  ];
}

/** @param {Share} share */
function share({ route, share: usual, share_now: current, state, detail }) {
  const part = (/** @type {number} */ fraction) => `${Math.round(fraction * 100)}%`;
  return h(
    "div",
    { class: `gauge ${TONES[state] ?? "info"}` },
    meter(current),
    h(
      "span",
      null,
      h("b", null, part(current)),
      ` ${route} `,
      state !== "ready" && pill(TONES[state] ?? "", words(state)),
      part(usual) !== part(current) && aside(`Usually ${part(usual)}`),
      detail && aside(detail),
    ),
  );
}

/** @param {Price} price */
const rates = (price) =>
  RATES.flatMap(([name, unit]) => (price[name] ? `$${exact(price[name])} ${unit}` : [])).join(
    ", ",
  ) || "Free";

/** @param {Model} model */
function notes({ lifecycle, shutdown_date: shutdown, successor, learnt = [] }) {
  return [
    lifecycle !== "active" && [
      pill(TONES[lifecycle] ?? "", words(lifecycle)),
      aside(`Shutdown on ${shutdown}`, successor && `; its successor is ${successor}`),
    ],
    learnt.map(({ hints, is_certain: isCertain, until_ms: until, address_of: account }) =>
      h(
        "div",
        null,
        `Refuses ${isCertain ? "" : "one of "}${hints.join(", ")}`,
        account && ` at the address of ${account}`,
        aside("Learnt from a refusal, and forgotten ", countdown(until)),
      ),
    ),
  ];
}
