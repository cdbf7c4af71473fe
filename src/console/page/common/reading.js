// Keeps a route's answer current for as long as it is on screen.

import { useLayoutEffect, useState } from "../vendor/hooks.js";
import { search } from "./address.js";
import { get } from "./api.js";
import { now } from "./time.js";

export const OFTEN_MS = 2000;
/** For reports that read the history. */
export const SELDOM_MS = 10_000;

/**
 * It reads again after each action, and never returns the answer to an earlier question.
 * @template {keyof Reads} Path
 * @param {Path} path
 * @param {Query} [query]
 * @param {{ every?: number, whileHidden?: boolean }} [options]
 * @returns {Reading<Reads[Path]>}
 */
export function useReading(path, query = {}, { every = OFTEN_MS, whileHidden = false } = {}) {
  const question = path + search(query);
  const [reading, setReading] = useState(
    /** @type {Reading<Reads[Path]> & { question: string }} */ ({ question }),
  );

  useLayoutEffect(() => {
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let timer;
    // Only the newest read may draw, or a slow one would undo an action on screen.
    let newest = 0;

    async function read() {
      clearTimeout(timer);
      const turn = ++newest;
      const outcome = await get(path, query).then(
        (data) => ({ data, at: now(), error: undefined }),
        (error) => ({ error }),
      );
      if (turn !== newest) return;
      setReading((last) => ({ ...(last.question === question && last), ...outcome, question }));
      if (!document.hidden) timer = setTimeout(read, outcome.error ? OFTEN_MS : every);
      else if (whileHidden) timer = setTimeout(read, SELDOM_MS);
    }

    const listening = new AbortController();
    addEventListener("acted", read, { signal: listening.signal });
    document.addEventListener("visibilitychange", () => document.hidden || read(), {
      signal: listening.signal,
    });
    read();
    return () => {
      newest += 1;
      clearTimeout(timer);
      listening.abort();
    };
  }, [question]);

  return reading.question === question ? reading : {};
}

/** @type {(name: string, listener: (event: Event) => void) => void} */
export function useEvent(name, listener) {
  useLayoutEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, []);
}
