// Tables, and the paging of long lists. On a phone each row becomes a small card.

import { useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { exact } from "./format.js";
import { button, empty } from "./ui.js";

const PAGE_SIZE = 50;

/**
 * @template Row
 * @typedef {object} TableProps
 * @property {string} name
 * @property {Column<Row>[]} columns The first names the row.
 * @property {Row[]} rows
 * @property {(row: Row) => string} keyOf
 * @property {string} none What to say if there is no row.
 */

/** @type {<Row>(props: TableProps<Row>) => Child} */
export const table = (props) => h(Table, props);

/** @param {TableProps<any>} props */
function Table({ name, columns, rows, keyOf, none }) {
  const [page, turnTo] = useState(0);
  if (!rows.length) return empty(none);
  const { visible, pager } = paged(rows, page, turnTo, name);
  const header = columns.map(({ name, kind }) =>
    h("th", { scope: "col", class: kind }, h("span", null, name)),
  );
  const body = visible.map((row) =>
    h(
      "tr",
      { key: keyOf(row) },
      columns.map(({ name, cell, kind }, index) =>
        index
          ? h("td", { class: kind, "data-label": name }, cell(row))
          : h("th", { scope: "row" }, cell(row)),
      ),
    ),
  );
  return [
    pager,
    h(
      "table",
      { class: "list", "aria-label": name },
      h("thead", null, h("tr", null, header)),
      h("tbody", null, body),
    ),
  ];
}

/** @type {<Row>(rows: Row[], wanted: number, turnTo: (page: number) => void, name: string) => { visible: Row[], pager: Child }} */
export function paged(rows, wanted, turnTo, name) {
  const lastPage = Math.max(0, Math.ceil(rows.length / PAGE_SIZE) - 1);
  const page = Math.max(0, Math.min(wanted, lastPage));
  const start = page * PAGE_SIZE;
  const visible = rows.slice(start, start + PAGE_SIZE);
  const pager = h(
    "nav",
    { class: "pager", "aria-label": `Pages of ${name.toLowerCase()}` },
    h(
      "span",
      { class: "muted" },
      `${exact(start + 1)}–${exact(start + visible.length)} of ${exact(rows.length)}`,
    ),
    button("Previous", () => turnTo(Math.max(0, page - 1)), { "aria-disabled": page === 0 }),
    button("Next", () => turnTo(Math.min(lastPage, page + 1)), {
      "aria-disabled": page === lastPage,
    }),
  );
  return { visible, pager: lastPage > 0 && pager };
}
