// Asks for a token, and opens what its holder may see.

import { Refused, get, token } from "./common/api.js";
import { field, valuesOf } from "./common/form.js";
import { useEvent } from "./common/reading.js";
import { MayAct } from "./common/ui.js";
import { ClientConsole, Frame, OperatorConsole } from "./frame.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

const RETRY_MS = 2000;

/** @typedef {{ isClient: true } | ({ isClient: false } & TokenHolder)} Holder */

export function Session() {
  const [given, setGiven] = useState(token.get);
  const [problem, setProblem] = useState("");

  function lock(why = "") {
    token.forget();
    setGiven(null);
    setProblem(why);
  }

  /** @param {string} typed */
  function unlock(typed) {
    if (!/^[ -~]+$/.test(typed)) return lock("A token is one line of plain ASCII.");
    token.set(typed);
    setGiven(typed);
  }

  useEvent("unauthenticated", () => lock("The gateway does not accept this token."));
  return given ? h(Unlocked, { key: given, lock: () => lock() }) : h(Unlock, { problem, unlock });
}

/** @param {{ lock: () => void }} props */
function Unlocked({ lock }) {
  const [reading, setReading] = useState(/** @type {Reading<Holder>} */ ({}));
  const holder = reading.data;
  useEffect(() => {
    if (holder) return;
    const ask = () =>
      identify().then(
        (data) => setReading({ data }),
        (error) => setReading({ error }),
      );
    const timer = setTimeout(ask, reading.error ? RETRY_MS : 0);
    return () => clearTimeout(timer);
  }, [reading]);

  if (!holder) return h(Frame, { pulse: reading, lock });
  if (holder.isClient) return h(ClientConsole, { lock });
  return h(MayAct.Provider, { value: !holder.read_only }, h(OperatorConsole, { holder, lock }));
}

/** @returns {Promise<Holder>} */
async function identify() {
  try {
    return { isClient: false, ...(await get("admin/token")) };
  } catch (error) {
    if (error instanceof Refused && error.status === 403) return { isClient: true };
    throw error;
  }
}

/** @param {{ problem: string, unlock: (token: string) => void }} props */
function Unlock({ problem, unlock }) {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  useLayoutEffect(() => input.current?.focus(), []);

  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  function submit(event) {
    event.preventDefault();
    unlock(valuesOf(event.target).token ?? "");
    event.target.reset();
  }

  return h(
    Frame,
    {},
    h(
      "form",
      { id: "unlock", class: "card lone", onSubmit: submit },
      h("img", { src: "console/icon.svg", alt: "", width: 44, height: 44 }),
      h("h1", null, "Open the console"),
      h(
        "p",
        { class: "muted" },
        "Unless your config names one, the admin token is in ",
        h("code", null, "admin.token"),
        " in the gateway's state folder. A client key opens only its own spend. Either is kept in this tab only.",
      ),
      field("Admin token or client key", {
        name: "token",
        type: "password",
        maxLength: 4096,
        required: true,
        ref: input,
      }),
      h("p", { class: "note bad", role: "alert" }, problem || null),
      h("button", { class: "primary" }, "Open"),
    ),
  );
}
