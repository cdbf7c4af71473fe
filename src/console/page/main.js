// Asks for the token, then keeps every panel current.

import { showAccounts } from "./accounts.js";
import { openAdd } from "./add.js";
import { Refused, get, readiness, token } from "./api.js";
import { find, html, pill, show } from "./dom.js";
import { messageOf } from "./format.js";
import { showOverview } from "./overview.js";
import { loadRefusals } from "./refusals.js";
import { now, tick } from "./time.js";
import { loadUsage } from "./usage.js";

const POLL_MS = 2000;

const unlock = find("#unlock", HTMLFormElement);
const tokenField = find("#token", HTMLInputElement);
const outage = find("#outage", HTMLElement);
const pulse = find("#pulse", HTMLElement);

/** @type {ReturnType<typeof setTimeout> | undefined} */
let nextPoll;
/** Only the newest poll may draw, or a slow one would undo an action on screen. */
let newest = 0;
/** @type {number | undefined} */
let readAt;

async function poll() {
  clearTimeout(nextPoll);
  if (!token.get()) return;
  const turn = ++newest;
  try {
    const pool = /** @type {Pool} */ (await get("subscription-pool"));
    const verdicts = await readiness();
    if (turn !== newest) return;
    showPool(pool, verdicts);
    await Promise.all([loadRefusals(), loadUsage()]);
  } catch (error) {
    if (turn !== newest) return;
    if (error instanceof Refused && (error.status === 401 || error.status === 403)) {
      return lock(error.status === 401 ? "The gateway does not accept this token." : error.message);
    }
    showOutage(messageOf(error));
  }
  if (turn === newest && !document.hidden) nextPoll = setTimeout(poll, POLL_MS);
}

/** @type {(pool: Pool, verdicts: Readiness) => void} */
function showPool(pool, verdicts) {
  readAt = now();
  showOverview(pool, verdicts);
  showAccounts(pool);
  show(outage);
  show(pulse, pill("good", "Live"));
  reveal(pool.subscriptions.length ? "dashboard" : "welcome");
}

/** @param {string} why */
function showOutage(why) {
  const shown = readAt && `This page shows its state at ${new Date(readAt).toLocaleTimeString()}. `;
  show(outage, html("b", {}, why), " ", shown || "", "Trying again.");
  show(pulse, pill("bad", "Offline"));
  if (!readAt) reveal("outage");
}

/** @param {string} [why] */
function lock(why) {
  token.forget();
  readAt = undefined;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  show(outage);
  show(find("#unlock-error", HTMLElement), why);
  document.title = "Brama";
  reveal("unlock");
}

/** @param {"unlock" | "welcome" | "dashboard" | "outage"} view */
function reveal(view) {
  if (document.body.dataset.view === view) return;
  document.body.dataset.view = view;
  for (const name of ["unlock", "welcome", "dashboard"]) {
    find(`#${name}`, HTMLElement).hidden = name !== view;
  }
  find("#session", HTMLElement).hidden = view === "unlock";
  find("#explain", HTMLElement).hidden = view !== "dashboard";
  if (view === "unlock") tokenField.focus();
  if (view === "welcome") find("#add-first", HTMLElement).focus();
}

unlock.addEventListener("submit", (event) => {
  event.preventDefault();
  const given = tokenField.value.trim();
  unlock.reset();
  if (!/^[ -~]+$/.test(given)) return lock("A token is one line of plain ASCII.");
  token.set(given);
  poll();
});

find("#lock", HTMLElement).addEventListener("click", () => {
  token.forget();
  // Nothing that the token revealed stays in the page.
  location.reload();
});

for (const opener of ["#add", "#add-first"]) {
  find(opener, HTMLElement).addEventListener("click", openAdd);
}
for (const closer of document.querySelectorAll("[data-close]")) {
  closer.addEventListener("click", () => closer.closest("dialog")?.close());
}
document.addEventListener("acted", poll);
document.addEventListener("visibilitychange", poll);
show(find("#base-url", HTMLElement), new URL("v1", location.href).href);
setInterval(tick, 1000);

if (token.get()) poll();
else lock();
