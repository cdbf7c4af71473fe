// What the gateway says became of an action.

import { outcome } from "../common/form.js";
import { note } from "../common/ui.js";

/**
 * A plain success passes as a message. Anything more stays until it is read.
 * @type {(name: string, acted: Acted) => string | VNode}
 */
export function told(name, { ok, result, detail }) {
  const summary = `${name}: ${result.replaceAll("_", " ")}`;
  if (ok && !detail) return `${summary}.`;
  return outcome(summary, note(ok ? "warn" : "bad", "The gateway says:", detail));
}
