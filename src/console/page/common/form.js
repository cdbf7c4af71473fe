// Fields, and a form in a dialog: sent once at a time, and left open with the reason if it is refused.

import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { Refused } from "./api.js";
import { messageOf } from "./format.js";
import { closeButton, openDialog, toast } from "./overlays.js";
import { button, note } from "./ui.js";

/** @type {Choices} */
export const PERIODS = { total: "Never", day: "Each day", week: "Each week", month: "Each month" };
const PLAIN = { autocomplete: "off", autocapitalize: "off", spellcheck: false, maxLength: 512 };

/** @type {(label: string, attributes: Attributes, tag?: string) => Child} */
export const field = (label, attributes, tag = "input") =>
  h("label", { key: attributes.name }, label, h(tag, { ...PLAIN, ...attributes }));

/** @type {(choices: Choices, chosen?: string) => Child} */
export const options = (choices, chosen) =>
  Object.entries(choices).map(([value, label]) =>
    h("option", { key: value, value, selected: value === chosen }, label),
  );

/** @type {(label: string, attributes: Attributes, content: Child) => Child} */
export const choice = (label, attributes, content) =>
  h("label", null, label, h("select", { "aria-label": label, ...attributes }, content));

/**
 * A choice that takes effect at once.
 * @type {(label: string, choices: Choices, chosen: string, choose: (value: string) => void) => Child}
 */
export const switcher = (label, choices, chosen, choose) =>
  h(
    "select",
    { "aria-label": label, value: chosen, onChange: withValue(choose) },
    options(choices),
  );

/** @type {(label: string, text: string | undefined, type: (text: string) => void) => Child} */
export const searchBox = (label, text, type) =>
  h("input", {
    ...PLAIN,
    type: "search",
    "aria-label": label,
    placeholder: label,

    onInput: withValue(type),
    ref: showing(text),
  });

/**
 * Keeps a field at the address's value, which Back may change. A redraw never undoes what is being typed.
 * @type {(text: string | undefined) => (input: HTMLInputElement | null) => void}
 */
export const showing = (text) => (input) => {
  if (input && input !== document.activeElement) input.value = text ?? "";
};

/** @type {(use: (value: string) => void) => (event: { target: { value: string } }) => void} */
export const withValue = (use) => (event) => use(event.target.value);

/** @param {Child[]} fields */
export const pair = (...fields) => h("div", { class: "pair" }, ...fields);

export const reasonField = () =>
  field("Reason, for the journal", { name: "reason", maxLength: 500, placeholder: "Optional" });

/** @type {(form: HTMLFormElement) => Values} */
export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));

/**
 * Only these are sent, so that a change never undoes another operator's.
 * @type {(values: Values, before: Values) => Values}
 */
export const changed = (values, before) =>
  Object.fromEntries(
    Object.entries(values).filter(([name, value]) => name in before && value !== before[name]),
  );

/**
 * @param {object} props
 * @param {string} props.title
 * @param {Child} [props.about]
 * @param {string} props.verb
 * @param {boolean} [props.isFinal] It cannot be undone.
 * @param {(values: Values) => Promise<string | VNode>} props.send Gives a message, or the next dialog.
 * @param {Child} [props.children]
 */
export function Form({ title, about, verb, isFinal, send, children }) {
  const [{ isBusy, problem }, setState] = useState({ isBusy: false, problem: "" });

  const alert = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(
    () => void (problem && alert.current?.scrollIntoView({ block: "center" })),
    [problem],
  );

  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  async function submit(event) {
    event.preventDefault();
    if (isBusy) return;
    const form = event.target;
    setState({ isBusy: true, problem: "" });
    for (const each of form.elements) each.ariaInvalid = null;
    try {
      const outcome = await send(valuesOf(form));
      form.closest("dialog")?.close();
      if (typeof outcome === "string") toast(outcome);
      else openDialog(outcome);
    } catch (error) {
      if (!form.isConnected) return toast(messageOf(error));
      setState({ isBusy: false, problem: messageOf(error) });
      const blamed =
        error instanceof Refused && error.field && form.elements.namedItem(error.field);
      if (!(blamed instanceof HTMLElement)) return;
      blamed.ariaInvalid = "true";
      blamed.closest("details")?.setAttribute("open", "");
      blamed.focus();
    }
  }

  return h(
    "form",
    { onSubmit: submit, "aria-busy": isBusy },
    h("h2", { id: "dialog-title" }, title),
    about && h("p", { class: "muted" }, about),
    children,
    h("p", { class: "note bad", role: "alert", ref: alert }, problem || null),
    h(
      "footer",
      null,
      closeButton("Cancel"),
      h("button", { class: isFinal ? "primary danger" : "primary" }, verb),
    ),
  );
}

/**
 * A dialog for an outcome that must be read, and so must not pass by as a message does.
 * @type {(title: string, ...content: Child[]) => VNode}
 */
export const outcome = (title, ...content) =>
  h(
    "div",
    { class: "sheet" },
    h("h2", { id: "dialog-title" }, title),
    ...content,
    h("footer", null, closeButton("Done", "primary")),
  );

/** @param {string[]} warnings */
export const warningNotes = (warnings) => warnings.map((text) => note("warn", "Warning:", text));

/** @param {string} text */
export function copyable(text) {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied.");
    } catch {
      toast("The browser does not allow copying here. Select the text instead.");
    }
  };
  return h(
    "div",
    { class: "copyable" },
    h("pre", { tabIndex: 0 }, h("code", null, text)),
    button("Copy", copy),
  );
}

/** @type {(name: string, typed: string | undefined) => void} */
export function confirmName(name, typed) {
  if (typed !== name) throw new Refused(`Type ${name} to confirm.`, undefined, "confirmation");
}

export const confirmationField = () => field("Type its name to confirm", { name: "confirmation" });
