// A rater's way through the study. The server says what is next; nothing is taken as saved before.

import { Hearing } from "./hearing.js";
import { button, el, fill, kept, paragraphs, persist, show, showTemplate, warn } from "./kit.js";
import { isLetter, trialScreen } from "./trial.js";

let session, state, screen, hearing, parked, countdown;

export async function rater(opened) {
  session = opened;
  addEventListener("keydown", onkey);
  addEventListener("beforeunload", (event) => hearing?.saving && event.preventDefault());
  const unsent = kept("answer");
  if (unsent) await send(unsent);
  else await refresh();
  if (state.trial) welcome();
  else finished();
}

function onkey(event) {
  // The list of languages keeps the focus after a choice, but has no use for digits.
  const elsewhere = event.target.closest(/^\d$/.test(event.key) ? "dialog" : "select, dialog");
  if (elsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat && !/^(Tab|Arrow|Page)/.test(event.key)) event.preventDefault();
  else if (isLetter(event, "c")) document.querySelector("main .correct")?.click();
  else if (event.key === "Escape") document.querySelector("main .cancel")?.click();
  else if (screen) screen.onkey(event);
  else if (event.key === "Enter" && !event.target.matches("button")) {
    document.querySelector("main .primary")?.click();
  }
}

async function refresh() {
  state = await persist("state", {}, () => showTemplate("no-server"));
}

/** Resolves to whether it was saved. Until then the browser keeps it, over a reload too. */
async function send(answer) {
  kept("answer", answer);
  try {
    state = await persist("answers", { body: answer }, (again) =>
      warn(session.words.not_saved, button(session.words.retry, again)));
    kept("answer", null);
    warn();
    return true;
  } catch (error) {
    if (error.status === 401) throw error;
    kept("answer", null);
    // The study may have been started afresh, with other questions.
    Object.assign(session, await persist("session", {}, () => showTemplate("no-server")));
    session.words = session.wording[document.documentElement.lang] ?? session.wording.en;
    await refresh();
    warn(session.words.overtaken);
    return false;
  }
}

async function submit() {
  const answer = hearing.answer();
  hearing.saving = true;
  hearing.close();
  const saved = await send(answer);
  hearing = null;
  onward(saved);
}

function onward(saved) {
  if (!state.trial) finished();
  else if (parked?.trial === state.trial) open(parked, saved);
  else if (state.rest !== null) rest(Date.now() + 1000 * state.rest);
  else if (state.done && state.done === state.practice) practiceOver();
  else next(saved);
}

const next = (saved) => open(new Hearing(state.trial), saved);

function leave() {
  hearing?.close();
  clearInterval(countdown);
  hearing = screen = null;
}

function correct() {
  if (hearing?.saving) return;
  const left = hearing;
  warn();
  open(new Hearing(state.last.trial, state.last));
  parked = left;
}

function correctButton() {
  return state.last && button(session.words.correct, correct, "quiet.correct");
}

function bar() {
  const { done, total, practice } = state;
  const label = fill(session.words.so_far, counts());
  const value = Math.max(0, done - practice);
  return el("progress", { max: Math.max(1, total - practice), value, "aria-label": label });
}

function counts() {
  return { n: Math.max(0, state.done - state.practice), total: state.total - state.practice };
}

async function open(opened, saved) {
  leave();
  [hearing, parked] = [opened, null];
  session.redraw = () => {
    const { words } = session;
    const title = opened.revision ? words.correcting
      : state.done < state.practice ? fill(words.practice, { n: state.done + 1, total: state.practice })
      : fill(words.progress, { ...counts(), n: counts().n + 1 });
    const cancel = button(words.cancel, () => onward(), "quiet.cancel");
    const aside = opened.revision ? cancel : correctButton();
    screen = trialScreen(session, opened, { title, bar: bar(), note: saved && words.saved, aside, submit });
  };
  session.redraw();
  try {
    await opened.open(() => screen.update());
  } catch (error) {
    if (hearing !== opened || error.status === 401) return;
    const again = async () => {
      warn();
      await refresh();
      if (opened.revision && state.last) open(opened);
      else onward();
    };
    if (error.status === 409) return again();
    warn(session.words.no_sound, button(session.words.retry, again));
    document.querySelector("#alert button").focus();
  }
}

/** A screen of text. `parts` gives its title and body in the present language. */
function sheet(parts) {
  leave();
  session.redraw = () => {
    const [title, ...body] = parts(session.words);
    show(el("section.sheet", {}, el("h1", { tabindex: -1 }, title), ...body));
  };
  session.redraw();
}

const standing = (words) => [bar(), el("p.note", {}, fill(words.so_far, counts()))];
const actions = (...buttons) => el("div.actions", {}, buttons);

function welcome() {
  sheet((words) => [
    fill(state.done ? words.welcome_back : words.welcome, { name: session.rater }),
    paragraphs(words.instructions),
    state.done > state.practice && standing(words),
    actions(button(state.done ? words.resume : words.start, () => (state.rest ? onward() : next()), "primary")),
    el("p.keys", {}, words.keys),
  ]);
}

function practiceOver() {
  sheet((words) => [
    words.practice_over,
    paragraphs(words.practice_over_detail),
    actions(button(words.start, () => next(), "primary"), correctButton()),
  ]);
}

function rest(until) {
  let go;
  const left = () => Math.ceil((until - Date.now()) / 1000);
  const tick = () => {
    state.rest = Math.max(0, left());
    go.textContent = state.rest ? fill(session.words.wait, { n: state.rest }) : session.words.resume;
    go.setAttribute("aria-disabled", state.rest > 0);
  };
  sheet((words) => {
    go = button("", () => left() > 0 || next(), "primary");
    tick();
    return [words.rest, paragraphs(words.rest_detail), standing(words), actions(go, correctButton())];
  });
  countdown = setInterval(tick, 250);
}

function finished() {
  if (!state.total) return sheet((words) => [words.nothing, paragraphs(words.nothing_detail)]);
  sheet((words) => [
    words.finished,
    paragraphs(words.finished_detail),
    standing(words),
    actions(correctButton()),
  ]);
}
