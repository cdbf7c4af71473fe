// The bar, the views' tabs, and the notice of an outage.

import { needsPerson } from "./accounts/state.js";
import { href, useAddress } from "./common/address.js";
import { useReading } from "./common/reading.js";
import { Overlays } from "./common/overlays.js";
import { dateTime } from "./common/time.js";
import { button, pill } from "./common/ui.js";
import { ExplainBox, WalkDrawer } from "./requests/explain.js";
import { useLayoutEffect } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Connect } from "./views/connect.js";
import { Journal } from "./views/journal.js";
import { Keys } from "./views/keys.js";
import { Models } from "./views/models.js";
import { Overview } from "./views/overview.js";
import { Requests } from "./views/requests.js";
import { OwnSpend, Spend } from "./views/spend.js";

/** @type {Record<string, [name: string, view: (props: { pool: Pool, query: Query }) => Child]>} */
const VIEWS = {
  "": ["Accounts", Overview],
  requests: ["Requests", Requests],
  spend: ["Spend", Spend],
  keys: ["Keys", Keys],
  models: ["Models", Models],
  journal: ["Journal", Journal],
  connect: ["Connect", Connect],
};

/** @param {{ holder: TokenHolder, lock: () => void }} props */
export function OperatorConsole({ holder, lock }) {
  const { view, query } = useAddress();
  // The tab's title counts from this, so it is read while the tab is hidden too.
  const pulse = useReading("subscription-pool", {}, { whileHidden: true });
  const pool = pulse.data;
  const [name, View] = (Object.hasOwn(VIEWS, view) && VIEWS[view]) || ["Not found", NotFound];
  const waiting = pool?.subscriptions.filter(needsPerson).length;
  const flag = pulse.error ? "(offline) " : waiting ? `(${waiting}) ` : "";
  useTitle(`${flag}${view && `${name} · `}Brama`);

  const tabs = Object.entries(VIEWS).map(([path, [label]]) =>
    h("a", { href: href(path), "aria-current": path === view ? "page" : null }, label),
  );
  const who = [holder.name, holder.read_only && "read only"].filter(Boolean).join(" · ");
  return h(
    Frame,
    { pulse, lock, who, tools: h(ExplainBox, {}), tabs },
    pool && h(View, { key: view, pool, query }),
    query.explain && h(WalkDrawer, { subject: query.explain, query }),
  );
}

/** @param {{ lock: () => void }} props */
export function ClientConsole({ lock }) {
  const { query } = useAddress();
  const pulse = useReading("key");
  useTitle("Spend · Brama");
  return h(Frame, { pulse, lock }, pulse.data && h(OwnSpend, { own: pulse.data, query }));
}

/**
 * @param {object} props
 * @param {Reading<unknown>} [props.pulse] The reading that shows whether the gateway answers.
 * @param {() => void} [props.lock]
 * @param {string} [props.who]
 * @param {Child} [props.tools]
 * @param {Child} [props.tabs]
 * @param {Child} [props.children]
 */
export function Frame({ pulse = {}, lock, who, tools, tabs, children }) {
  const { error, at } = pulse;
  const state = error ? pill("bad", "Offline") : at !== undefined && pill("good", "Live");
  const shown = at === undefined ? "" : `This page shows its state at ${dateTime(at)}. `;
  return [
    h(
      "header",
      { class: "bar" },
      h(
        "span",
        { class: "brand" },
        h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 }),
        "Brama",
      ),
      tabs && h("nav", { "aria-label": "Views" }, tabs),
      tools,
      lock &&
        h(
          "div",
          { id: "session" },
          who && h("span", { class: "muted" }, who),
          h("span", { role: "status" }, state),
          button("Lock", lock, { class: "quiet" }),
        ),
    ),
    h(
      "main",
      { tabIndex: -1 },
      h(
        "div",
        { id: "outage", class: "note warn", role: "alert" },
        error && [h("b", null, error.message), ` ${shown}Trying again.`],
      ),
      h("div", { id: "view" }, children),
    ),
    h(Overlays, {}),
  ];
}

const NotFound = () => h("p", { class: "empty" }, "The console has no view at this address.");

/** @param {string} title */
function useTitle(title) {
  useLayoutEffect(() => {
    document.title = title;
    return () => void (document.title = "Brama");
  }, [title]);
}
