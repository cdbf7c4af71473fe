// Trying an account now: with a free call, and on request with a model.

import { post } from "../common/api.js";
import { Form, field, outcome } from "../common/form.js";
import { capital } from "../common/format.js";
import { openDialog } from "../common/overlays.js";
import { note } from "../common/ui.js";
import { h } from "../vendor/preact.js";

const ABOUT =
  "A free call shows whether the provider accepts the credential. Only a model shows whether the " +
  "account can serve. That runs a small tool loop of two requests, which the provider bills.";

/** @param {Account} account */
export function openTrial({ id, provider }) {
  /** @param {Values} values */
  async function send({ model }) {
    const { accounts } = await post("admin/check/accounts", { account: id });
    const route = model?.startsWith(`${provider}/`) ? model : `${provider}/${model}`;
    const loop =
      model && (await post("admin/check/model", { account: id, model: route, dialect: "chat" }));
    return outcome(
      `Trial of ${id}`,
      accounts.map(freeCall),
      loop &&
        (loop.ok
          ? note("good", "It served", `${route}.`)
          : note("bad", `The loop on ${route} failed.`, loop.reason)),
    );
  }

  openDialog(
    h(
      Form,
      { title: `Try ${id} now?`, about: ABOUT, verb: "Try", send },
      field("Model", { name: "model", placeholder: "Optional; none makes only the free call" }),
    ),
  );
}

/** @param {AccountCheck} check */
function freeCall({ ok, detail }) {
  if (ok)
    return note(
      "good",
      "The provider accepts its credential.",
      "That says nothing of its balance or its limits.",
    );
  return ok === null
    ? note("", "A free call cannot tell.", capital(detail))
    : note("bad", "The free call failed.", detail);
}
