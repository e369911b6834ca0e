// The lead's view: progress, links and the export.

import { button, el, fill, persist, request, show, showTemplate, warn } from "./kit.js";

const REFRESH_SECONDS = 5;

export async function lead(session) {
  const figures = el("div");
  const rows = el("tbody");
  let now = await persist("progress", {}, () => showTemplate("no-server"));
  let raters;

  async function refresh() {
    now = (await request("progress")).data;
    update();
  }

  /** Do something that the lead asked for, and say why if it fails. */
  async function attempt(work) {
    try {
      await work();
      warn();
    } catch (error) {
      if (error.status !== 401) warn(error.status ? error.message : session.words.lead.no_server);
    }
  }

  const change = (name, action) => request("raters", { body: { name, action } }).then(refresh);

  async function download() {
    const { data } = await request("export", { as: "blob", seconds: 300 });
    const href = URL.createObjectURL(data);
    el("a", { href, download: `${now.corpus}-answers.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  function controls({ rater, token }, words) {
    const act = (action) => button(words[action], () => {
      const question = words[`${action}_sure`];
      if (!question || confirm(fill(question, { name: rater }))) attempt(() => change(rater, action));
    });
    if (!token) return [act("restore")];
    const value = new URL(`#${token}`, now.url ?? location.href);
    const link = el("input", { value, readonly: true, "aria-label": `${words.link}: ${rater}` });
    const copy = button(words.copy, () => {
      link.select();
      // navigator.clipboard is withheld from a page on plain HTTP.
      if (document.execCommand("copy")) copy.textContent = words.copied;
      setTimeout(() => (copy.textContent = words.copy), 1500);
    });
    return [link, copy, act("renew"), act("retire")];
  }

  function update() {
    const words = session.words.lead;
    const active = now.raters.filter((one) => one.active);
    const of = (n, total) => `${n.toLocaleString()} / ${total.toLocaleString()}`;
    const tile = (figure, text) => el("p", {}, el("b", {}, figure), text);
    figures.replaceChildren(el("div.tiles", {},
      tile(now.raters.reduce((sum, one) => sum + one.done, 0).toLocaleString(), words.answers),
      tile(of(active.filter((one) => one.total && one.done === one.total).length, active.length), words.finished),
      tile(of(now.complete, now.clips), words.complete)));
    if (now.short) figures.append(el("p.short", {}, fill(words.short, { n: now.short, k: now.per_clip })));
    // Buttons are made anew only when they change, so that they keep the focus.
    if (raters !== (raters = JSON.stringify(now.raters.map((one) => [one.rater, one.token])))) {
      rows.replaceChildren(...now.raters.map((one) =>
        el("tr", {}, el("th", { scope: "row" }, one.rater), el("td"), el("td.note"),
          el("td", {}, el("div.controls", {}, controls(one, words))))));
    }
    now.raters.forEach(({ rater, active, done, total, last_answer }, i) => {
      const [, progress, last] = rows.children[i].children;
      const bar = el("progress", { max: Math.max(1, total), value: done, "aria-label": rater });
      progress.replaceChildren(...(active ? [of(done, total), bar] : [`${done} · ${words.retired}`]));
      const style = { dateStyle: "medium", timeStyle: "short" };
      last.textContent = last_answer
        ? new Date(last_answer).toLocaleString(document.documentElement.lang, style) : words.never;
    });
  }

  session.redraw = () => {
    const words = session.words.lead;
    const name = el("input", { required: true, maxlength: 60, placeholder: words.name, "aria-label": words.name });
    const onsubmit = (event) => {
      event.preventDefault();
      attempt(() => change(name.value, "add").then(() => (name.value = "")));
    };
    const headings = [words.rater, words.progress, words.last, words.link];
    raters = null;
    update();
    show(
      el("div.heading", {},
        el("h1", { tabindex: -1 }, fill(words.title, { name: now.corpus })),
        button(words.export, () => attempt(download), "primary")),
      figures,
      el("table", {}, el("thead", {}, el("tr", {}, headings.map((one) => el("th", {}, one)))), rows),
      el("form.controls", { onsubmit }, name, el("button.quiet", {}, words.add)),
      el("p.note", {}, words.analyse),
      el("pre", {}, now.command));
  };
  document.body.classList.add("lead");
  session.redraw();
  let lost = false;
  setInterval(() => document.hidden || refresh().then(
    () => lost && ((lost = false), warn()),
    (error) => error.status === 401 || ((lost = true), warn(session.words.lead.no_server)),
  ), REFRESH_SECONDS * 1000);
}
