// Adding an account, replacing its credential, and changing its settings.

import { Refused, get, post } from "../common/api.js";
import {
  Form,
  PERIODS,
  changed,
  choice,
  field,
  options,
  pair,
  reasonField,
  withValue,
} from "../common/form.js";
import { messageOf } from "../common/format.js";
import { openDialog, toast } from "../common/overlays.js";
import { useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { told } from "./told.js";

const MAX_U32 = 4294967295;
const DEFAULT_PRIORITY = 100;
const SEALED = "A key or grant is stored sealed, and never shown again.";

/** @type {Record<string, () => Child>} */
const SECRET_FIELDS = {
  api_key: () =>
    field("API key", { name: "api_key", type: "password", maxLength: 16384, required: true }),
  grant: () =>
    field(
      "Grant, as JSON",
      { name: "grant", rows: 4, maxLength: 262144, required: true },
      "textarea",
    ),
  skarbiec: () => field("Skarbiec item", { name: "skarbiec", required: true }),
};

/** @param {{ provider?: string, added?: () => void }} [wishes] */
export async function openAdd({ provider, added } = {}) {
  try {
    const { providers } = await get("admin/providers");
    openDialog(h(AddForm, { providers, first: provider ?? providers[0]?.id ?? "", added }));
  } catch (error) {
    toast(messageOf(error));
  }
}

/** @param {{ providers: Provider[], first: string, added?: () => void }} props */
function AddForm({ providers, first, added }) {
  const [id, setId] = useState(first);
  const [wanted, setKind] = useState("api_key");
  const provider = providers.find((each) => each.id === id);
  const kinds = {
    api_key: "API key",
    ...(provider?.takes_grants && {
      grant: "OAuth grant",
      skarbiec: "Grant in the Skarbiec vault",
    }),
    ...(provider?.needs_key === false && { none: "None" }),
  };
  const kind = wanted in kinds ? wanted : "api_key";

  /** @type {(label: string, configured: boolean) => Child} */
  function group(label, configured) {
    const members = providers.filter((each) => each.configured === configured);
    const choices = Object.fromEntries(members.map((each) => [each.id, each.id]));
    return members.length > 0 && h("optgroup", { label }, options(choices, first));
  }

  /** @param {Values} values */
  async function send({ subscription_id: name = "", ...values }) {
    const body = { ...wire(values), subscription_id: name, reason: "added in the console" };
    const acted = await post("admin/subscription-pool/add", body);
    added?.();
    return told(name, acted);
  }

  return h(
    Form,
    {
      title: "Add an account",
      about: `It starts serving at once. ${SEALED}`,
      verb: "Add",
      send,
    },
    pair(
      choice("Provider", { name: "provider", onChange: withValue(setId) }, [
        group("In use", true),
        group("Built in", false),
      ]),
      field("Name", {
        name: "subscription_id",
        placeholder: "main",
        maxLength: 128,
        required: true,
      }),
    ),
    Object.keys(kinds).length > 1 &&
      choice("Credential", { value: kind, onChange: withValue(setKind) }, options(kinds)),
    SECRET_FIELDS[kind]?.(),
    settingFields({}),
  );
}

/** @param {Account} account */
export function openReplace({ id, holds_grant: holdsGrant }) {
  const [kind, noun] = holdsGrant ? ["grant", "grant"] : ["api_key", "key"];
  const login = holdsGrant
    ? " To sign in through a browser instead, run “brama accounts login”."
    : "";
  const about = `The account keeps its settings, its counts and its spending. ${SEALED}${login}`;
  const send = (/** @type {Values} */ values) => update(id, values);
  openDialog(
    h(
      Form,
      { title: `Replace the ${noun} of ${id}`, about, verb: "Replace", send },
      SECRET_FIELDS[kind]?.(),
      reasonField(),
    ),
  );
}

/** @param {Account} account */
export function openEdit(account) {
  const before = {
    priority: String(account.priority),
    max_concurrent: String(account.max_concurrent ?? ""),
    budget_usd: String(account.budget_usd ?? ""),
    budget_period: account.budget_period,
  };

  /** @param {Values} values */
  async function send(values) {
    const changes = changed(values, before);
    if (!Object.keys(changes).length) return `${account.id}: nothing was changed.`;
    return update(account.id, { ...changes, reason: values.reason ?? "" });
  }

  openDialog(
    h(
      Form,
      { title: `Settings of ${account.id}`, verb: "Save", send },
      settingFields(before),
      reasonField(),
    ),
  );
}

/** @type {(id: string, values: Values) => Promise<string | VNode>} */
const update = async (id, values) =>
  told(id, await post("admin/subscription-pool/update", { ...wire(values), subscription_id: id }));

/** @param {Partial<Values>} before */
const settingFields = (before) => [
  pair(
    field("Priority, lowest first", {
      name: "priority",
      type: "number",
      min: 0,
      max: MAX_U32,
      placeholder: DEFAULT_PRIORITY,
      defaultValue: before.priority,
    }),
    field("Calls at once", {
      name: "max_concurrent",
      type: "number",
      min: 1,
      max: MAX_U32,
      placeholder: "No limit",
      defaultValue: before.max_concurrent,
    }),
  ),
  pair(
    field("Budget, in dollars", {
      name: "budget_usd",
      inputMode: "decimal",
      placeholder: "No limit",
      defaultValue: before.budget_usd,
    }),
    choice(
      "Budget starts again",
      { name: "budget_period" },
      options(PERIODS, before.budget_period),
    ),
  ),
];

/** @param {Values} values An emptied field is sent as null, which removes its limit. */
function wire({ priority, max_concurrent: atOnce, budget_usd: budget, grant, ...rest }) {
  return {
    ...rest,
    ...(priority !== undefined && { priority: priority ? Number(priority) : DEFAULT_PRIORITY }),
    ...(atOnce !== undefined && { max_concurrent: atOnce ? Number(atOnce) : null }),
    ...(budget !== undefined && { budget_usd: budget || null }),
    ...(grant !== undefined && { grant: parseGrant(grant) }),
  };
}

/** @param {string} text */
function parseGrant(text) {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message would quote the secret.
    throw new Refused("The grant is not JSON.", undefined, "grant");
  }
}
