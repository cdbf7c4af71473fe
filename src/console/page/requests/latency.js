// How fast each route and account answers, the slowest first.

import { here } from "../common/address.js";
import { counted, duration, exact } from "../common/format.js";
import { SELDOM_MS, useReading } from "../common/reading.js";
import { table } from "../common/table.js";
import { dateTime } from "../common/time.js";
import { aside, card, meter, muted, pill, shown } from "../common/ui.js";
import { h } from "../vendor/preact.js";

const MOST_ROUTES = 8;
const MOST_ACCOUNTS = 3;
/** A line is marked if its median is this many times its fastest peer's, and long enough to feel. */
const SLOW_FACTOR = 2;
const SLOW_FROM_MS = 500;

/** @typedef {Latency & { route: string, account?: string, about?: string, peers: Latency[] }} Line */

/** @param {{ filters: Query }} props */
export function LatencyCard({ filters }) {
  const since = filters.since || (filters.until ? "" : "1h");
  const reading = useReading(
    "admin/latency",
    { ...filters, result: "", since },
    { every: SELDOM_MS },
  );
  const { has_more: isCut, requests = 0, oldest_at_ms: oldest } = reading.data ?? {};
  const range =
    isCut && oldest
      ? `the newest ${counted(requests, "request")}, from ${dateTime(oldest)}`
      : filters.since || filters.until
        ? "the filtered range"
        : "the last hour";

  return card(
    "Time to first token",
    muted(`Over ${range}`),
    shown(reading, ({ routes }) => {
      const lines = routes.slice(0, MOST_ROUTES).flatMap((route) => linesOf(route, routes));
      const longest = Math.max(1, ...lines.map((line) => line.first_token?.p50_ms ?? 0));
      return [
        table({
          name: "Time to first token",
          rows: lines,
          keyOf: ({ route, account }) => `${route} ${account}`,
          none: "No request has reached a provider in this range.",
          columns: [
            { name: "Route and account", cell: nameCell },
            { name: "Median", cell: (line) => medianCell(line, longest) },
            {
              name: "95% within",
              kind: "number",
              cell: ({ first_token: it }) => it && duration(it.p95_ms),
            },
            {
              name: "Median if not streamed",
              kind: "number",
              cell: ({ whole_answer: it }) => it && duration(it.p50_ms),
            },
            {
              name: "Requests",
              kind: "number",
              cell: (line) => [
                exact(line.requests),
                line.unanswered > 0 && aside(`${exact(line.unanswered)} unanswered`),
              ],
            },
          ],
        }),
        routes.length > MOST_ROUTES &&
          h(
            "p",
            { class: "foot muted" },
            `${counted(routes.length - MOST_ROUTES, "faster route")} left out; filter by model to see one.`,
          ),
      ];
    }),
  );
}

/** @type {(route: RouteLatency, routes: RouteLatency[]) => Line[]} */
function linesOf({ accounts, ...route }, routes) {
  if (accounts.length === 1) return [{ ...route, peers: routes, about: accounts[0]?.account }];
  const listed = accounts.slice(0, routes.length > 1 ? MOST_ACCOUNTS : Infinity);
  return [
    {
      ...route,
      peers: routes,
      about:
        listed.length < accounts.length
          ? `With the slowest ${listed.length} of ${accounts.length} accounts`
          : "",
    },
    ...listed.map((account) => ({ ...account, route: route.route, peers: accounts })),
  ];
}

/** @param {Line} line */
function nameCell({ route, account, about }) {
  if (account)
    return h("a", { class: "child", href: here({ route, account, before: "" }) }, account);
  return [
    h("a", { href: here({ route, before: "" }) }, h("b", null, route)),
    about && aside(about),
  ];
}

/** @type {(line: Line, longest: number) => Child} */
function medianCell({ first_token: own, peers, requests, unanswered }, longest) {
  if (!own) return unanswered === requests ? pill("bad", "No answer") : muted("No stream");
  const fastest = Math.max(
    1,
    Math.min(...peers.map((peer) => peer.first_token?.p50_ms ?? Infinity)),
  );
  const isSlow = own.p50_ms >= SLOW_FROM_MS && own.p50_ms >= SLOW_FACTOR * fastest;
  return h(
    "div",
    { class: `gauge ${isSlow ? "warn" : "info"}` },
    meter(own.p50_ms / longest),
    h(
      "span",
      null,
      h("b", null, duration(own.p50_ms)),
      isSlow && [" ", pill("warn", `${exact(Math.floor(own.p50_ms / fastest))}× the fastest`)],
    ),
  );
}
