// The decisions that operators and Brama have made, newest first.

import { amend } from "../common/address.js";
import { searchBox, switcher } from "../common/form.js";
import { exact, words } from "../common/format.js";
import { SELDOM_MS, useReading } from "../common/reading.js";
import { table } from "../common/table.js";
import { age, dateTime } from "../common/time.js";
import { aside, card, heading, muted, shown } from "../common/ui.js";

const MOST_READ = 1000;
const ACTORS = { "": "Everyone", operator: "Operators", brama: "Brama" };

/** @param {JournalEntry} entry */
const subject = (entry) => entry.subscription_id ?? entry.client ?? entry.team ?? entry.task ?? "";

/** @type {Column<JournalEntry>[]} */
const COLUMNS = [
  {
    name: "Decision",
    cell: (entry) => [words(entry.kind.replace(/^subscription_/, "")), aside(subject(entry))],
  },
  { name: "Result", cell: ({ result, detail }) => [words(result), detail && aside(detail)] },
  { name: "By", cell: ({ admin, actor }) => admin ?? words(actor) },
  { name: "Reason", cell: ({ reason }) => reason },
  { name: "When", kind: "number", cell: ({ at_ms: at }) => [age(at), aside(dateTime(at))] },
];

/** @param {{ query: Query }} props */
export function Journal({ query: { find, actor = "" } }) {
  const reading = useReading("admin/journal", { limit: String(MOST_READ) }, { every: SELDOM_MS });
  const sought = (find ?? "").trim().toLowerCase();
  /** @param {JournalEntry} entry */
  const matches = (entry) =>
    (!actor || entry.actor === actor) &&
    Object.values(entry).join(" ").toLowerCase().includes(sought);
  const isCut = reading.data?.entries.length === MOST_READ;
  return [
    heading(
      "Journal",
      searchBox("Find an entry", find, (text) => amend({ find: text })),
      switcher("Decided by", ACTORS, actor, (chosen) => amend({ actor: chosen })),
    ),
    card(
      "Decisions",
      isCut && muted(`Among the newest ${exact(MOST_READ)}`),
      shown(reading, ({ entries }) =>
        table({
          name: "Decisions",
          columns: COLUMNS,
          rows: entries.filter(matches),
          keyOf: (entry) => JSON.stringify(entry),
          none: entries.length ? "No entry matches." : "Nothing has been decided yet.",
        }),
      ),
    ),
  ];
}
