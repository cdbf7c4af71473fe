// The steps from no account to a served request.

import { openAdd } from "../accounts/edit.js";
import { amend, here, href } from "../common/address.js";
import { choice, copyable, field, options, showing, withValue } from "../common/form.js";
import { counted } from "../common/format.js";
import { SELDOM_MS, useReading } from "../common/reading.js";
import { age } from "../common/time.js";
import { action, note, shown } from "../common/ui.js";
import { openCreate } from "../keys/dialogs.js";
import { SNIPPETS } from "../keys/snippets.js";
import { titleOf } from "../requests/result.js";
import { h } from "../vendor/preact.js";

const CLIENTS = Object.fromEntries(Object.entries(SNIPPETS).map(([id, { name }]) => [id, name]));

/** @param {{ pool: Pool, query: Query }} props */
export function Connect({ pool, query }) {
  const accounts = pool.subscriptions;
  // The first view changes once there is an account, and the steps go on at their own address.
  const add = () => openAdd({ added: () => location.assign(href("connect")) });
  return h(
    "section",
    { class: "card lone wide", "aria-label": "First steps" },
    h("img", { src: "console/icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", null, accounts.length ? "Connect a client" : "Brama is running"),
    h(
      "ol",
      { class: "first-steps" },
      step(
        "Add an account",
        accounts.length > 0,
        accounts.length
          ? h(
              "p",
              null,
              "Brama has ",
              h("a", { href: href("") }, counted(accounts.length, "account")),
              ". With several, one takes over when another cannot serve.",
            )
          : [
              h("p", null, "Brama serves from your own accounts at providers, and has none yet."),
              action("Add your first account", add, { class: "primary" }),
            ],
      ),
      step("Take a client key", false, accounts.length > 0 && h(KeyStep, {})),
      step(
        "Send a request",
        false,
        accounts.length > 0 && [
          h(Snippet, { providers: accounts.map(({ provider }) => provider), query }),
          h(LastRequest, {}),
        ],
      ),
    ),
  );
}

/** @type {(title: string, isDone: boolean, content: Child) => Child} */
const step = (title, isDone, content) =>
  h("li", { class: isDone ? "done" : null }, h("h2", null, title), content);

function KeyStep() {
  const hasGenerated = useReading("admin/keys").data?.keys.some(
    (key) => key.source === "generated" && !key.revoked,
  );
  return [
    h(
      "p",
      null,
      hasGenerated
        ? ["One is in ", h("code", null, "client.key"), " in the gateway's state folder. "]
        : "Use one that you have, or create one. ",
      "Put it in the variable ",
      h("code", null, "BRAMA_CLIENT_KEY"),
      ".",
    ),
    action("Create a key", openCreate),
  ];
}

/** @param {{ providers: string[], query: Query }} props Those that have an account. */
function Snippet({ providers, query }) {
  const models = useReading("admin/models", {}, { every: SELDOM_MS }).data?.data ?? [];
  // Only a selector's routes are known to chat.
  const routes = [
    ...(models.find(({ id }) => id === "any")?.routes ?? []),
    ...models.map(({ id }) => id),
  ];
  const suggested = routes.find((route) =>
    providers.some((provider) => route.startsWith(`${provider}/`)),
  );
  const model = query.model || suggested || `${providers[0]}/MODEL`;
  const client = Object.keys(SNIPPETS).find((id) => id === query.client) ?? "curl";
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  return [
    h(
      "div",
      { class: "pair" },
      choice(
        "Client",
        { value: client, onChange: withValue((id) => amend({ client: id })) },
        options(CLIENTS),
      ),
      field("Model", {
        name: "model",
        list: "models",
        placeholder: model,
        ref: showing(query.model),
        onInput: withValue((name) => amend({ model: name.trim() })),
      }),
    ),
    h(
      "datalist",
      { id: "models" },
      models.map(({ id }) => h("option", { value: id })),
    ),
    h("p", { class: "muted" }, SNIPPETS[client]?.where),
    copyable(SNIPPETS[client]?.text(url, model) ?? ""),
  ];
}

const LastRequest = () =>
  h(
    "div",
    { role: "status" },
    shown(useReading("admin/request-log", { limit: "1" }), ({ requests: [last] }) => {
      if (!last) return note("", "No request has come yet.", "The first one shows here.");
      const link = h("a", { href: here({ explain: last.request_id }) }, "See what happened.");
      return last.result === "served"
        ? note(
            "good",
            "Served.",
            `${last.account} answered ${titleOf(last)} for ${last.client}, `,
            age(last.at_ms),
            ". ",
            link,
          )
        : note(
            "warn",
            "The last request was not served.",
            `It ended as ${last.result}, `,
            age(last.at_ms),
            ". ",
            link,
          );
    }),
  );
