// The gateway's routes. The token lives in this tab, and travels only as a header.

import { search } from "./address.js";
import { setClock } from "./time.js";

const TOKEN = "brama.admin-token";
const READ_PATIENCE_MS = 10_000;
/** An action may wait for a provider, and an export may be long. */
const ACTION_PATIENCE_MS = 180_000;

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

/** @type {<Path extends keyof Reads>(path: Path, query?: Query) => Promise<Reads[Path]>} */
export const get = (path, query = {}) =>
  call(path + search(query), { signal: AbortSignal.timeout(READ_PATIENCE_MS) }).then(json);

/** @type {<Path extends keyof Writes>(path: Path, body?: object) => Promise<Writes[Path]>} */
export async function post(path, body = {}) {
  try {
    const signal = AbortSignal.timeout(ACTION_PATIENCE_MS);
    return await call(path, { method: "POST", body: JSON.stringify(body), signal }).then(json);
  } finally {
    dispatchEvent(new Event("acted"));
  }
}

/** @type {(path: string, query: Query, fileName: string) => Promise<void>} */
export async function download(path, query, fileName) {
  const response = await call(path + search(query), {
    signal: AbortSignal.timeout(ACTION_PATIENCE_MS),
  });
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

/** @type {(path: string, options: RequestInit) => Promise<Response>} */
async function call(path, options) {
  const sent = token.get();
  const headers = {
    authorization: `Bearer ${sent}`,
    accept: "application/json, application/problem+json",
    "content-type": "application/json",
  };
  const url = path === "readyz" ? path : `v1/${path}`;
  const response = await fetch(url, { ...options, headers, cache: "no-store" }).catch(() => {
    throw new Refused("The gateway does not answer.");
  });
  setClock(response.headers.get("date"));
  // A 503 from /readyz is an answer like any other.
  if (response.ok || path === "readyz") return response;
  if (response.status === 401 && sent && sent === token.get())
    dispatchEvent(new Event("unauthenticated"));
  const problem = await json(response);
  throw new Refused(
    problem.detail ?? `HTTP ${response.status}`,
    response.status,
    problem.errors?.[0]?.path,
  );
}

/** @param {Response} response */
const json = (response) =>
  response.json().catch(() => {
    throw new Refused(
      `The gateway's answer (HTTP ${response.status}) cannot be read.`,
      response.status,
    );
  });
