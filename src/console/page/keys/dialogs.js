// Creating, changing, rotating and revoking client keys, and setting teams' budgets.

import { Refused, get, post } from "../common/api.js";
import {
  Form,
  PERIODS,
  changed,
  choice,
  confirmName,
  confirmationField,
  copyable,
  field,
  options,
  outcome,
  pair,
  reasonField,
  warningNotes,
} from "../common/form.js";
import { openDialog } from "../common/overlays.js";
import { dateTime } from "../common/time.js";
import { h } from "../vendor/preact.js";

const LISTS = ["models", "accounts"];
const OVERLAPS = {
  "24h": "After a day",
  "1h": "After an hour",
  "0s": "At once",
  "7d": "After a week",
};

/** @param {Values} values */
const reasonIn = ({ reason }) => reason || "in the console";

export function openCreate() {
  /** @param {Values} values */
  async function send(values) {
    const { name, ...rest } = values;
    return secret(await post("admin/keys", { ...wire(rest), name, reason: reasonIn(values) }));
  }
  openDialog(
    h(
      Form,
      { title: "Create a key", verb: "Create", send },
      field("Client's name", { name: "name", maxLength: 128, required: true }),
      limitFields({}),
    ),
  );
}

/** @param {Key} key */
export function openChange(key) {
  const before = {
    ...budgetTexts(key),
    team: key.team ?? "",
    models: listText(key.models),
    accounts: listText(key.accounts),
    requests_per_minute: String(key.requests_per_minute ?? ""),
    tokens_per_minute: String(key.tokens_per_minute ?? ""),
    max_wait: key.max_wait ?? "",
    expires_at: key.expires_at ?? "",
  };

  /** @param {Values} values */
  async function send(values) {
    const changes = changed(values, before);
    if (!Object.keys(changes).length) return `${key.name}: nothing was changed.`;
    const { warnings } = await post("admin/keys/update", {
      ...wire(changes),
      name: key.name,
      reason: reasonIn(values),
    });
    return warnings.length
      ? outcome(`${key.name}: changed`, warningNotes(warnings))
      : `${key.name}: changed.`;
  }

  openDialog(
    h(
      Form,
      {
        title: `Change ${key.name}`,
        about: "It keeps its secret and its spending.",
        verb: "Save",
        send,
      },
      limitFields(before),
      reasonField(),
    ),
  );
}

/** @param {Key} key */
export function openRotate({ name }) {
  /** @param {Values} values */
  const send = async (values) =>
    secret(
      await post("admin/keys/rotate", { name, overlap: values.overlap, reason: reasonIn(values) }),
    );
  openDialog(
    h(
      Form,
      {
        title: `Rotate ${name}?`,
        about: "It gets a new secret, and keeps its limits and its spending.",
        verb: "Rotate",
        send,
      },
      choice("The old secret ends", { name: "overlap" }, options(OVERLAPS)),
      reasonField(),
    ),
  );
}

/** @param {Key} key */
export function openRevoke({ name }) {
  /** @param {Values} values */
  async function send(values) {
    confirmName(name, values.confirmation);
    await post("admin/keys/revoke", { name, reason: reasonIn(values) });
    return `${name}: revoked.`;
  }
  openDialog(
    h(
      Form,
      {
        title: `Revoke ${name}?`,
        about: "Its next request is refused. This cannot be undone.",
        verb: "Revoke",
        isFinal: true,
        send,
      },
      confirmationField(),
      reasonField(),
    ),
  );
}

/** @param {Team} [team] */
export function openTeam(team) {
  /** @param {Values} values */
  async function send(values) {
    const name = team?.name ?? values.name;
    const others = team ? [] : (await get("admin/teams")).teams;
    if (others.some((other) => other.name === name && other.source !== "keys"))
      throw new Refused(`The team ${name} has a budget already.`, undefined, "name");
    await post("admin/teams", { ...wire(values), name, reason: reasonIn(values) });
    return `${name}: budget set.`;
  }
  const title = team ? `Budget of ${team.name}` : "Create a team";
  openDialog(
    h(
      Form,
      {
        title,
        about: "Its keys share the budget. A key joins it through its own settings.",
        verb: team ? "Save" : "Create",
        send,
      },
      !team && field("Team's name", { name: "name", maxLength: 128, required: true }),
      budgetFields(team ? budgetTexts(team) : {}),
      reasonField(),
    ),
  );
}

/** @param {Team} team */
export function openRemoveTeam({ name }) {
  /** @param {Values} values */
  async function send(values) {
    await post("admin/teams/remove", { name, reason: reasonIn(values) });
    return `${name}: budget removed.`;
  }
  const about = "Its keys stay in the team, and only their own budgets limit them.";
  openDialog(
    h(
      Form,
      { title: `Remove the budget of ${name}?`, about, verb: "Remove", isFinal: true, send },
      reasonField(),
    ),
  );
}

/** @param {CreatedKey} created */
const secret = ({ name, key, old_key_ends_at: oldEnds, warnings }) =>
  outcome(
    `The key of ${name}`,
    h(
      "p",
      { class: "muted" },
      "Copy it now, since it is not shown again.",
      oldEnds && ` The old secret ends at ${dateTime(oldEnds)}.`,
    ),
    copyable(key),
    warningNotes(warnings),
  );

/** @param {string[] | null} list An empty one allows nothing, and so must not look like none. */
const listText = (list) => (list ? list.join(", ") || "," : "");

/** @param {Budget} budget */
const budgetTexts = (budget) => ({
  budget_usd: String(budget.budget_usd ?? ""),
  token_budget: String(budget.token_budget ?? ""),
  budget_period: budget.budget_period,
});

/** @type {(before: Partial<Values>) => (label: string, name: string, placeholder?: string) => Child} */
const fieldOf =
  (before) =>
  (label, name, placeholder = "No limit") =>
    field(label, { name, placeholder, defaultValue: before[name], maxLength: 65536 });

/** @param {Partial<Values>} before */
function budgetFields(before) {
  const text = fieldOf(before);
  return [
    pair(text("Budget, in dollars", "budget_usd"), text("Budget, in tokens", "token_budget")),
    choice(
      "Budget starts again",
      { name: "budget_period" },
      options(PERIODS, before.budget_period),
    ),
  ];
}

/** @param {Partial<Values>} before */
function limitFields(before) {
  const text = fieldOf(before);
  return [
    text("Team", "team", "None"),
    budgetFields(before),
    text("Models, with commas", "models", "All; * stands for anything"),
    h(
      "details",
      null,
      h("summary", null, "More limits"),
      h(
        "div",
        { class: "sheet" },
        text("Accounts, with commas", "accounts", "All"),
        pair(
          text("Requests a minute", "requests_per_minute"),
          text("Tokens a minute", "tokens_per_minute"),
        ),
        pair(
          text("Waits up to, such as 90s", "max_wait", "No wait"),
          text("Refused from (UTC day)", "expires_at", "Such as 2027-06-30"),
        ),
      ),
    ),
  ];
}

/** @param {Values} values An empty field is sent as null, which means no limit. */
const wire = (values) =>
  Object.fromEntries(
    Object.entries(values).map(([name, text]) => {
      if (!text) return [name, null];
      return [
        name,
        LISTS.includes(name)
          ? text
              .split(",")
              .map((item) => item.trim())
              .filter(Boolean)
          : text,
      ];
    }),
  );
