// Builds and updates the page. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | false | null | undefined>} Attributes */

/** @type {WeakMap<Node, () => void>} */
const clicks = new WeakMap();

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => Element} */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => Element} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(attributes: Attributes, click: () => void, ...children: Child[]) => Element} */
export function button(attributes, click, ...children) {
  const element = html("button", { type: "button", ...attributes }, ...children);
  clicks.set(element, click);
  element.addEventListener("click", () => clicks.get(element)?.());
  return element;
}

/** @type {(tone: string, label: string) => Element} */
export const pill = (tone, label) => html("span", { class: `pill ${tone}` }, label);

/** @type {(tone: string, title: Child, text: Child) => Element} */
export const note = (tone, title, text) =>
  html("p", { class: `note ${tone}` }, html("b", {}, title), " ", text);

/**
 * Names and values; a row without a value is left out.
 * @param {[string, Child][]} rows
 */
export function facts(rows) {
  const known = rows.filter(([, value]) => value);
  const pairs = known.map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", { class: "facts" }, pairs);
}

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} kind
 */
export function find(selector, kind) {
  const element = document.querySelector(selector);
  if (element instanceof kind) return element;
  throw new TypeError(`${selector} is no ${kind.name}`);
}

/**
 * Makes `children` the content of `parent`, keeping each node that is already there under the same
 * `data-key`, and so its focus, selection and scroll position.
 * @type {(parent: Element, ...children: Child[]) => void}
 */
export function show(parent, ...children) {
  const [old, wanted] = [byKey([...parent.childNodes]), byKey(nodes(children))];
  for (const [key, node] of old) if (!wanted.has(key)) parent.removeChild(node);
  let place = parent.firstChild;
  for (const [key, fresh] of wanted) {
    const kept = old.get(key);
    if (kept) update(kept, fresh);
    if (kept === place) place = place.nextSibling;
    else parent.insertBefore(kept ?? fresh, place);
  }
}

/** @type {(kept: Node, fresh: Node) => void} */
function update(kept, fresh) {
  if (!(kept instanceof Element && fresh instanceof Element)) {
    if (kept.nodeValue !== fresh.nodeValue) kept.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of kept.getAttributeNames()) {
    // Whether a <details> is open is the reader's choice.
    if (name !== "open" && !fresh.hasAttribute(name)) kept.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (kept.getAttribute(name) !== value) kept.setAttribute(name, value);
  }
  const click = clicks.get(fresh);
  if (click) clicks.set(kept, click);
  show(kept, [...fresh.childNodes]);
}

/**
 * A node without a key is known by its place among siblings of its tag.
 * @param {Node[]} siblings
 */
function byKey(siblings) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return new Map(
    siblings.map((node) => {
      const key = `${node.nodeName} ${node instanceof Element && node.getAttribute("data-key")}`;
      const place = (seen.get(key) ?? 0) + 1;
      seen.set(key, place);
      return [`${key} ${place}`, node];
    }),
  );
}

/** @type {(element: Element, attributes: Attributes, children: Child[]) => Element} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value || value === 0) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @type {(children: Child[]) => Node[]} */
const nodes = (children) =>
  children.flat().flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? document.createTextNode(child) : child;
  });

/** @type {ReturnType<typeof setTimeout> | undefined} */
let toastTimer;

/** @param {string} text */
export function toast(text) {
  const place = find("#toast", HTMLElement);
  show(place, text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(place), 6000);
}
