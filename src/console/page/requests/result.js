// How a request ended, or would end.

import { words } from "../common/format.js";
import { pill } from "../common/ui.js";

/** @type {Record<string, string>} */
const TONES = {
  served: "good",
  settled: "good",
  would_serve: "good",
  running: "info",
  abandoned: "",
  unknown: "",
};

/** @param {{ result: string, fixer?: string | null }} request */
export const resultPill = ({ result, fixer }) =>
  pill(TONES[result] ?? (fixer === "person" ? "bad" : "warn"), words(result));

/** @param {{ model: string | null, endpoint: string }} request One that was refused early has no model. */
export const titleOf = ({ model, endpoint }) => model || endpoint || "A request";
