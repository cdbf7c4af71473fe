// Starts the page.

import { Session } from "./session.js";
import { h, render } from "./vendor/preact.js";

const root = /** @type {Element} */ (document.querySelector("#app"));

const start = () => render(h(Session, {}), root);

// The browser keeps a page that is left, and Back would show it again even after Lock.
addEventListener("pagehide", () => render(null, root));
addEventListener("pageshow", ({ persisted }) => persisted && start());

// When the control in focus goes away, the keyboard goes on from the top of the view.
/** @type {EventTarget | null} */
let focused = null;
root.addEventListener("focusin", ({ target }) => (focused = target));
new MutationObserver(() => {
  const isLost =
    focused instanceof Node && !focused.isConnected && document.activeElement === document.body;
  if (isLost) document.querySelector("main")?.focus({ preventScroll: true });
}).observe(root, { childList: true, subtree: true });

start();
