// The client keys and their teams.

import { amend, href } from "../common/address.js";
import { searchBox } from "../common/form.js";
import { firstNames } from "../common/format.js";
import { useReading } from "../common/reading.js";
import { table } from "../common/table.js";
import { countdown } from "../common/time.js";
import { action, aside, card, heading, muted, pill, shown } from "../common/ui.js";
import {
  openChange,
  openCreate,
  openRemoveTeam,
  openRevoke,
  openRotate,
  openTeam,
} from "../keys/dialogs.js";
import { limits } from "../keys/limits.js";
import { spending } from "../spend/budgets.js";
import { h } from "../vendor/preact.js";

/** @type {Record<string, string>} */
const SOURCES = {
  config: "From the config; change it there",
  generated: "In client.key in the state folder",
};

/** @type {(teams: Team[]) => Column<Key>[]} */
const keyColumns = (teams) => [
  {
    name: "Client",
    cell: ({ name, source }) => [
      h("a", { href: href("spend", { client: name, by: "model" }) }, name),
      SOURCES[source] && aside(SOURCES[source]),
    ],
  },
  {
    name: "State",
    cell: (key) =>
      state(
        key,
        teams.find((team) => team.name === key.team),
      ),
  },
  { name: "Team", cell: (key) => key.team },
  { name: "Spent", cell: spending },
  { name: "Limits", cell: limits },
  { name: "Actions", kind: "buttons", cell: keyActions },
];

/** @type {Column<Team>[]} */
const TEAM_COLUMNS = [
  {
    name: "Team",
    cell: ({ name, source }) => [
      h("a", { href: href("spend", { team: name }) }, name),
      SOURCES[source] && aside(SOURCES[source]),
    ],
  },
  { name: "Keys", cell: ({ clients }) => firstNames(clients) || muted("None") },
  { name: "Spent", cell: spending },
  {
    name: "Actions",
    kind: "buttons",
    cell: (team) =>
      team.source !== "config" && [
        action("Set budget", () => openTeam(team)),
        team.source === "created" &&
          action("Remove budget", () => openRemoveTeam(team), { class: "danger" }),
      ],
  },
];

/** @param {{ query: Query }} props */
export function Keys({ query }) {
  const [keys, teams] = [useReading("admin/keys"), useReading("admin/teams")];
  const sought = (query.find ?? "").trim().toLowerCase();
  const matches = (/** @type {{ name: string, team?: string | null }} */ { name, team }) =>
    `${name} ${team ?? ""}`.toLowerCase().includes(sought);
  return [
    heading(
      "Keys and teams",
      searchBox("Find a key or a team", query.find, (find) => amend({ find })),
    ),
    card(
      "Keys",
      action("Create a key", openCreate, { class: "primary" }),
      shown(keys, (list) =>
        table({
          name: "Keys",
          columns: keyColumns(teams.data?.teams ?? []),
          rows: list.keys.filter(matches).sort((a, b) => Number(a.revoked) - Number(b.revoked)),
          keyOf: (key) => `${key.source} ${key.name}`,
          none: "No key matches.",
        }),
      ),
    ),
    card(
      "Teams",
      action("Create a team", () => openTeam()),
      shown(teams, (list) =>
        table({
          name: "Teams",
          columns: TEAM_COLUMNS,
          rows: list.teams.filter(matches),
          keyOf: (team) => team.name,
          none: sought
            ? "No team matches."
            : "There is no team. A team gives several keys one budget.",
        }),
      ),
    ),
  ];
}

/** @param {Budget} budget */
const isSpent = (budget) =>
  budget.spent_usd >= (budget.budget_usd ?? Infinity) ||
  (budget.tokens_spent ?? 0) >= (budget.token_budget ?? Infinity);

/** @type {(key: Key, team?: Team) => Child} */
function state(key, team) {
  if (key.revoked || key.expired) return pill("", key.revoked ? "Revoked" : "Expired");
  const spent = isSpent(key) ? "Budget spent" : team && isSpent(team) && "Team's budget spent";
  return [
    spent ? pill("bad", spent) : pill("good", "Valid"),
    key.expires_at && aside("Ends ", countdown(key.expires_at)),
  ];
}

/** @param {Key} key */
function keyActions(key) {
  return (
    !key.revoked && [
      key.source === "created" && [
        action("Change", () => openChange(key)),
        action("Rotate", () => openRotate(key)),
      ],
      key.source !== "config" && action("Revoke", () => openRevoke(key), { class: "danger" }),
    ]
  );
}
