// What the rater's view and the lead's share: requests, wording, and making elements.

export const token = location.hash.slice(1).match(/^[0-9a-f]*/)[0];

export class Refused extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Resolves once the whole response is there, to its `data` and `headers`. */
export async function request(path, { body, as = "json", seconds = 10 } = {}) {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), seconds * 1000);
  try {
    const response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: limit.signal,
    });
    if (response.status === 401) showTemplate("no-link");
    if (!response.ok) throw new Refused(response.status, (await response.json()).detail);
    return { data: await response[as](), headers: response.headers };
  } finally {
    clearTimeout(timer);
  }
}

/** Try until the server has its say. `failed` gets a function that cuts the wait short. */
export async function persist(path, options, failed) {
  let wake;
  for (let wait = 500; ; wait = Math.min(2 * wait, 5000)) {
    try {
      return (await request(path, options)).data;
    } catch (error) {
      if ([401, 409, 422].includes(error.status)) throw error;
      failed(() => wake());
      await new Promise((resolve) => setTimeout((wake = resolve), wait));
    }
  }
}

/** The browser's storage, which a private window may withhold. */
export function kept(name, value) {
  const key = `corpuskit ${token.slice(0, 8)} ${name}`;
  try {
    if (value === undefined) return JSON.parse(localStorage.getItem(key));
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {}
  return null;
}

/** Children that are strings become text, never markup. */
export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const button = (text, onclick, kind = "quiet") =>
  el(`button.${kind}`, { type: "button", onclick }, text);

export const fill = (text, values) =>
  text.replace(/\{(\w+)\}/g, (whole, key) => values[key]?.toLocaleString() ?? whole);

export const paragraphs = (text) => text.split(/\n\s*\n/).map((part) => el("p", {}, part));

export function show(...nodes) {
  document.querySelector("main").replaceChildren(...nodes);
  document.querySelector("main h1")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

export function showTemplate(id) {
  warn();
  show(document.getElementById(id).content.cloneNode(true));
}

/** Put a message at the top of the page, or with none, take it away. */
export function warn(text, ...actions) {
  const place = document.getElementById("alert");
  // A screen reader would read it out again at each attempt.
  if (text && place.firstChild?.textContent === text) return;
  place.replaceChildren(...(text ? [el("p", {}, text), ...actions] : []));
}
