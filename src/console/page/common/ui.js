// The small parts that every view is made of.

import { useContext } from "../vendor/hooks.js";
import { createContext, h } from "../vendor/preact.js";

export const MayAct = createContext(false);

/** @param {{ children?: Child }} props Left out for a token that may only read. */
const Acting = ({ children }) => useContext(MayAct) && children;

/** @type {(label: Child, click: () => unknown, attributes?: Attributes) => Child} */
export const button = (label, click, attributes) =>
  h("button", { type: "button", onClick: click, ...attributes }, label);

/**
 * A button that changes something.
 * @type {(label: string, click: () => unknown, attributes?: Attributes & { key?: string }) => Child}
 */
export const action = (label, click, attributes = {}) =>
  h(Acting, { key: attributes.key ?? label }, button(label, click, attributes));

/** @type {(tone: string, label: string) => Child} */
export const pill = (tone, label) => h("span", { class: `pill ${tone}` }, label);

/** @type {(tone: string, title: Child, ...text: Child[]) => Child} */
export const note = (tone, title, ...text) =>
  h("p", { class: `note ${tone}` }, h("b", null, title), " ", text);

/** @param {Child[]} text */
export const muted = (...text) => h("span", { class: "muted" }, text);

/** @param {Child[]} text A second line, in a table's cell. */
export const aside = (...text) => h("small", { class: "muted" }, text);

/** @param {Child[]} text */
export const empty = (...text) => h("p", { class: "empty" }, text);

/** @type {(title: string, tools: Child, ...content: Child[]) => Child} */
export const card = (title, tools, ...content) =>
  h(
    "section",
    { class: "card", "aria-label": title },
    h("header", null, h("h2", null, title), tools),
    ...content,
  );

/** @type {(title: string, ...tools: Child[]) => Child} */
export const heading = (title, ...tools) =>
  h("header", { class: "heading" }, h("h1", null, title), ...tools);

/** @type {(name: string, figure: string, detail: Child, tone?: string) => Child} */
export const tile = (name, figure, detail, tone = "") =>
  h(
    "div",
    { class: `card tile ${tone}` },
    h("dt", null, name),
    h("dd", { class: "figure" }, figure),
    h("dd", { class: "muted" }, detail),
  );

/**
 * Names and values; a row without a value is left out.
 * @param {[string, Child][]} rows
 */
export const facts = (rows) =>
  h(
    "dl",
    { class: "facts" },
    rows.map(
      ([name, value]) =>
        value && h("div", { key: name }, h("dt", null, name), h("dd", null, value)),
    ),
  );

/**
 * A bar that is filled to `fraction`. Without a label it only repeats the text beside it.
 * @type {(fraction: number, label?: string) => Child}
 */
export function meter(fraction, label) {
  const filled = Math.floor(Math.min(fraction, 1) * 100 + 1e-9);
  const role = label
    ? { role: "meter", "aria-label": label, "aria-valuenow": filled }
    : { "aria-hidden": true };
  return h(
    "svg",
    { class: "meter", ...role },
    h("rect", { width: `${filled}%`, height: "100%", rx: 3 }),
  );
}

/** @param {number} fraction Of a quota or a budget. */
export const toneOfUse = (fraction) => (fraction >= 1 ? "bad" : fraction >= 0.8 ? "warn" : "info");

/**
 * Draws a reading, and says so if it is missing or no longer current.
 * @type {<T>(reading: Reading<T>, draw: (data: T) => Child) => Child}
 */
export const shown = ({ data, error }, draw) => [
  error && note("warn", data ? "This is not current." : "This could not be read.", error.message),
  data ? draw(data) : !error && empty("Reading…"),
];
