// Explains a request id or a model, in a drawer that has an address of its own.

import { amend, go } from "../common/address.js";
import { token } from "../common/api.js";
import { switcher, valuesOf } from "../common/form.js";
import { Modal, closeButton, toast } from "../common/overlays.js";
import { useReading } from "../common/reading.js";
import { shown } from "../common/ui.js";
import { h } from "../vendor/preact.js";
import { walkView } from "./walk.js";

/** A pasted id may come with quotes, a full stop or its header's name. */
const REQUEST_ID = /(?<![\w/-])req_[a-zA-Z0-9]+(?![\w/-])/;

/** No model's name has so long a word. */
const SECRET = /[a-zA-Z0-9]{28}|^sk-/;

const ENDPOINTS = {
  "": "Chat",
  "/v1/responses": "Responses",
  "/v1/messages": "Messages",
  ":generateContent": "Gemini",
  "/v1/embeddings": "Embeddings",
  "/v1/images/generations": "Images",
  "/v1/audio/speech": "Speech",
  "/v1/audio/transcriptions": "Transcription",
};

export function ExplainBox() {
  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  function submit(event) {
    event.preventDefault();
    const { subject = "" } = valuesOf(event.target);
    const explain = REQUEST_ID.exec(subject)?.[0] ?? subject.replace(/^["'`]|["'`]$/g, "");
    // The browser's history would keep it.
    if (explain === token.get() || (!REQUEST_ID.test(explain) && SECRET.test(explain))) {
      event.target.reset();
      return toast("That looks like a secret, and not like a request id or a model.");
    }
    go({ explain });
  }
  return h(
    "form",
    { id: "explain", role: "search", onSubmit: submit },
    h("input", {
      name: "subject",
      "aria-label": "Request id or model to explain",
      placeholder: "Request id or model",
      maxLength: 300,
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: false,
      required: true,
    }),
    h("button", null, "Explain"),
  );
}

/** @param {{ subject: string, query: Query }} props */
export function WalkDrawer({ subject, query }) {
  const id = REQUEST_ID.exec(subject)?.[0];
  const closed = () => amend({ explain: "", as: "", at: "" });
  return h(
    Modal,
    { titleId: "walk-title", closed, isDrawer: true },
    h(
      "header",
      null,
      h("h2", { id: "walk-title" }, id ? "What happened" : "What would happen now"),
      closeButton("Close", "quiet"),
    ),
    h("div", { id: "walk" }, id ? h(Past, { id }) : h(Forecast, { model: subject, query })),
  );
}

/** @param {{ id: string }} props */
const Past = ({ id }) => shown(useReading(`admin/requests/${id}`), walkView);

/** @param {{ model: string, query: Query }} props */
function Forecast({ model, query: { as: client = "", at: endpoint = "" } }) {
  const keys = useReading("admin/keys").data?.keys ?? [];
  const { data, error } = useReading("admin/explain", { model, client, endpoint });
  const names = [client, ...keys.filter((key) => !key.revoked).map((key) => key.name)].filter(
    Boolean,
  );
  const clients = {
    "": "No client's limits",
    ...Object.fromEntries(names.map((name) => [name, `As ${name}`])),
  };
  return [
    h(
      "div",
      { class: "pair" },
      switcher("Client", clients, client, (as) => amend({ as })),
      switcher("API", ENDPOINTS, endpoint, (at) => amend({ at })),
    ),
    // A forecast that is no longer current is not shown at all.
    shown(error ? { error } : { data }, walkView),
  ];
}
