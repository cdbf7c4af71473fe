// A form in a dialog: sent once at a time, and left open with the reason if it is refused.

import { Refused } from "./api.js";
import { find, show, toast } from "./dom.js";
import { messageOf } from "./format.js";

/**
 * @param {HTMLDialogElement} dialog
 * @param {() => Promise<string>} send Says what was done.
 * @returns {() => void} Opens the dialog.
 */
export function dialogForm(dialog, send) {
  const form = find(`#${dialog.id} form`, HTMLFormElement);
  const alert = find(`#${dialog.id} [role=alert]`, HTMLElement);
  /** An answer must not touch a dialog that was since opened for something else. */
  let opening = 0;

  function clear() {
    form.ariaBusy = "false";
    show(alert);
    for (const field of form.elements) field.ariaInvalid = null;
  }

  /** @param {unknown} error */
  function refuse(error) {
    clear();
    show(alert, messageOf(error));
    for (const field of form.elements) {
      if (
        error instanceof Refused &&
        field instanceof HTMLElement &&
        error.field &&
        field.dataset.field === error.field
      ) {
        field.ariaInvalid = "true";
        field.focus();
      }
    }
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    const sentIn = opening;
    try {
      toast(await send());
      if (sentIn === opening) dialog.close();
    } catch (error) {
      if (sentIn === opening && dialog.open) refuse(error);
      else toast(messageOf(error));
    }
  });
  // No secret stays in a closed form.
  dialog.addEventListener("close", () => dialog.open || form.reset());

  return () => {
    opening += 1;
    form.reset();
    clear();
    dialog.showModal();
  };
}
