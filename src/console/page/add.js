// Adding an account, with the kinds of credential that its provider takes.

import { Refused, get, post } from "./api.js";
import { find, html, show, toast } from "./dom.js";
import { dialogForm } from "./form.js";
import { messageOf } from "./format.js";

const provider = find("#add-provider", HTMLSelectElement);
const name = find("#add-name", HTMLInputElement);
const kind = find("#add-kind", HTMLSelectElement);
const priority = find("#add-priority", HTMLInputElement);
const concurrent = find("#add-concurrent", HTMLInputElement);
const secrets = {
  api_key: find("#add-key", HTMLInputElement),
  grant: find("#add-grant", HTMLTextAreaElement),
  skarbiec: find("#add-item", HTMLInputElement),
};

/** @type {Provider[]} */
let providers = [];

const open = dialogForm(find("#add-dialog", HTMLDialogElement), async () => {
  const id = name.value.trim();
  await post("admin/subscription-pool/add", {
    subscription_id: id,
    provider: provider.value,
    priority: priority.value ? priority.valueAsNumber : undefined,
    max_concurrent: concurrent.value ? concurrent.valueAsNumber : undefined,
    reason: "added in the console",
    ...credential(),
  });
  return `${id}: added.`;
});

export async function openAdd() {
  try {
    ({ providers } = /** @type {{ providers: Provider[] }} */ (await get("admin/providers")));
  } catch (error) {
    return toast(messageOf(error));
  }
  show(provider, choices("In your config", true), choices("Built in", false));
  open();
  offerKinds();
}

/** @type {(label: string, configured: boolean) => Element | false} */
function choices(label, configured) {
  const members = providers.filter((each) => each.configured === configured);
  return (
    members.length > 0 &&
    html(
      "optgroup",
      { label },
      members.map(({ id }) => option(id, id)),
    )
  );
}

/** @type {(value: string, label: string) => Element} */
const option = (value, label) => html("option", { value, "data-key": value }, label);

function offerKinds() {
  const chosen = providers.find(({ id }) => id === provider.value);
  show(
    kind,
    option("api_key", "API key"),
    chosen?.takes_grants && [
      option("grant", "OAuth grant"),
      option("skarbiec", "Grant in the Skarbiec vault"),
    ],
    chosen?.needs_key === false && option("none", "None"),
  );
  showField(kind, kind.length > 1);
  askForSecret();
}

function askForSecret() {
  for (const [each, field] of Object.entries(secrets)) showField(field, each === kind.value);
}

/** @type {(field: HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement, shown: boolean) => void} */
function showField(field, shown) {
  field.disabled = !shown;
  field.closest("label")?.toggleAttribute("hidden", !shown);
}

function credential() {
  if (kind.value === "api_key") return { api_key: secrets.api_key.value.trim() };
  if (kind.value === "skarbiec") return { skarbiec: secrets.skarbiec.value.trim() };
  if (kind.value === "none") return {};
  try {
    return { grant: JSON.parse(secrets.grant.value) };
  } catch {
    // The parser's own message would quote the secret.
    throw new Refused("The grant is not JSON.", undefined, "grant");
  }
}

provider.addEventListener("change", offerKinds);
kind.addEventListener("change", askForSecret);
