// The gateway's admin routes. The token lives in this tab, and travels only as a header.

import { setClock } from "./time.js";

const TOKEN = "brama.admin-token";
const READ_PATIENCE_MS = 10_000;
/** An action may wait for a provider. */
const ACTION_PATIENCE_MS = 120_000;

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export class Refused extends Error {
  /**
   * @param {string} message
   * @param {number} [status] Absent if no answer came.
   * @param {string} [field] The field at fault.
   */
  constructor(message, status, field) {
    super(message);
    this.status = status;
    this.field = field;
  }
}

/** @type {<T>(path: string, query?: Record<string, string>) => Promise<T>} */
export const get = (path, query) =>
  call(query ? `v1/${path}?${new URLSearchParams(query)}` : `v1/${path}`, {
    signal: AbortSignal.timeout(READ_PATIENCE_MS),
  });

/** @type {() => Promise<Readiness>} */
export const readiness = () => call("readyz", { signal: AbortSignal.timeout(READ_PATIENCE_MS) });

/** @type {<T>(path: string, body?: object) => Promise<T>} */
export async function post(path, body = {}) {
  try {
    const signal = AbortSignal.timeout(ACTION_PATIENCE_MS);
    return await call(`v1/${path}`, { method: "POST", body: JSON.stringify(body), signal });
  } finally {
    document.dispatchEvent(new Event("acted"));
  }
}

/** @type {<T>(path: string, options: RequestInit) => Promise<T>} */
async function call(path, options) {
  const headers = {
    authorization: `Bearer ${token.get()}`,
    accept: "application/json, application/problem+json",
    "content-type": "application/json",
  };
  const response = await fetch(path, { ...options, headers, cache: "no-store" }).catch(() => {
    throw new Refused("The gateway does not answer.");
  });
  setClock(response.headers.get("date"));
  const answer = await response.json().catch(() => null);
  // A 503 from /readyz is an answer like any other.
  if (answer && (response.ok || answer.ready === false)) return answer;
  const message =
    answer?.detail ?? `The gateway's answer (HTTP ${response.status}) cannot be read.`;
  throw new Refused(message, response.status, answer?.errors?.[0]?.path);
}
