// What lies over the page: one dialog at a time, and a passing message.

import { useEffect, useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { useEvent } from "./reading.js";

const TOAST_MS = 6000;

/** @param {Child} content It keeps the data that it was opened with, whatever changes behind it. */
export const openDialog = (content) =>
  void dispatchEvent(new CustomEvent("dialog", { detail: content }));

/** @param {string} text */
export const toast = (text) => void dispatchEvent(new CustomEvent("toast", { detail: { text } }));

export function Overlays() {
  const [dialog, setDialog] = useState({ content: /** @type {Child} */ (null), turn: 0 });
  const [message, setMessage] = useState({ text: "" });
  /** @param {Child} content */
  const show = (content) => setDialog(({ turn }) => ({ content, turn: turn + 1 }));
  useEvent("dialog", (event) => show(/** @type {CustomEvent} */ (event).detail));
  useEvent("toast", (event) => setMessage(/** @type {CustomEvent} */ (event).detail));

  useEffect(() => {
    const timer = setTimeout(() => message.text && setMessage({ text: "" }), TOAST_MS);
    return () => clearTimeout(timer);
  }, [message]);

  // Its fields go with it, so no secret stays in a closed form.
  const closed = () =>
    setDialog((last) => (last.turn === dialog.turn ? { ...last, content: null } : last));
  return [
    dialog.content &&
      h(Modal, { key: String(dialog.turn), titleId: "dialog-title", closed }, dialog.content),
    h("p", { id: "toast", role: "status" }, message.text || null),
  ];
}

/** @param {{ titleId: string, closed: () => void, isDrawer?: boolean, children?: Child }} props */
export function Modal({ titleId, closed, isDrawer, children }) {
  const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const [element, opener] = [ref.current, document.activeElement];
    element?.showModal();
    return () => {
      if (!element?.open) return;
      // It is being taken off the page, which is no wish to close it.
      element.addEventListener("close", (event) => event.stopImmediatePropagation(), true);
      element.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  /** @param {MouseEvent} event */
  const onClick = (event) =>
    isDrawer && event.target === ref.current && event.offsetX < 0 && ref.current?.close();
  /** @param {Event} event Escape. The close event comes later, and might undo the next opening. */
  function onCancel(event) {
    event.preventDefault();
    closed();
  }
  return h(
    "dialog",
    {
      ref,
      onCancel,
      class: isDrawer ? "drawer" : null,
      "aria-labelledby": titleId,
      onClose: closed,
      onClick,
    },
    children,
  );
}

/** @type {(label: string, kind?: string) => Child} */
export const closeButton = (label, kind) =>
  h(
    "button",
    {
      type: "button",
      class: kind,
      onClick: (/** @type {Event} */ { target }) =>
        target instanceof Element && target.closest("dialog")?.close(),
    },
    label,
  );
