// The screen on which one clip is heard and rated.

import { button, el, show, warn } from "./kit.js";

const ARROWS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"];

/** Draw it, and return what handles its keys and its changes. */
export function trialScreen({ words, questions }, hearing, { title, bar, note, aside, submit }) {
  const fields = Object.entries(questions).map(([name, choices]) =>
    question(name, choices, words, hearing.values));
  const label = el("span");
  const play = el("button.play", { type: "button", onclick: () => hearing.toggle() }, el("i"), label);
  const track = el("progress.track", { max: 1, value: 0, "aria-hidden": "true" });
  const hint = el("p.hint", { role: "status" });
  const next = el("button.primary", { type: "submit" });
  const form = el("form", { onsubmit, onchange: update, novalidate: true },
    el("div.heading", {}, el("h1", { tabindex: -1 }, title), el("span.saved", { role: "status" }, note)),
    bar,
    el("div.player", {}, play, el("div", {}, hint, track)),
    fields,
    el("div.actions", {}, next, aside),
    el("p.keys", {}, words.keys));
  const unanswered = () => fields.find((field) => !(field.name in hearing.values));
  let asked = false;
  let wasHeard = false;

  function update() {
    const { ready, heard, playing, saving } = hearing;
    const again = heard && !hearing.midway;
    const offer = playing ? words.pause : again ? words.replay : words.play;
    set(label, ready || saving ? offer : words.loading);
    play.classList.toggle("playing", playing);
    play.setAttribute("aria-disabled", !ready);
    track.value = hearing.share;
    const lacking = asked && unanswered();
    set(hint, !heard ? words.listen_first : lacking ? words.unanswered : words.answer_now);
    for (const field of fields) {
      field.disabled = !heard || Boolean(saving);
      field.classList.toggle("lacking", asked && !(field.name in hearing.values));
    }
    set(next, saving ? words.saving : hearing.revision ? words.save_correction : words.next);
    next.setAttribute("aria-disabled", Boolean(saving || unanswered() || !hearing.receipt));
    if (aside) aside.disabled = Boolean(saving);
    if (heard && !wasHeard) (unanswered() ?? fields[0]).focus({ preventScroll: true });
    wasHeard = heard;
    if (hearing.broken) warn(words.no_sound, button(words.retry, () => location.reload()));
  }

  function onsubmit(event) {
    event.preventDefault();
    if (!hearing.heard || !hearing.receipt || hearing.saving) return;
    asked = true;
    if (unanswered()) unanswered().focus();
    else submit();
    update();
  }

  function onkey(event) {
    const { key, code, target } = event;
    const field = target.closest("fieldset") ?? (target === next ? null : unanswered());
    const inputs = field && !field.disabled ? [...field.querySelectorAll("input")] : [];
    // By its place on the keyboard too, whatever the layout or input method makes of it.
    const digit = /^\d$/.test(key) ? key : code.match(/^Digit(\d)$/)?.[1];
    if (digit) {
      const input = inputs[(Number(digit) + 9) % 10];
      input?.click();
      if (input) (fields[fields.indexOf(field) + 1] ?? next).focus();
    } else if (key === "Backspace") {
      const at = fields.indexOf(target.closest("fieldset"));
      fields[at < 0 ? fields.length - 1 : Math.max(0, at - 1)].focus();
    } else if (ARROWS.includes(key) && target === field) {
      const middle = field.name === "category" ? 0 : inputs.length >> 1;
      const input = field.querySelector(":checked") ?? inputs[middle];
      input.focus();
      input.click();
    } else if (key === "Enter" && !target.matches("button")) onsubmit(event);
    else if (isLetter(event, "r") || (key === " " && !target.matches("button, input"))) hearing.toggle();
    else return;
    event.preventDefault();
  }

  show(form);
  update();
  return { update, onkey };
}

export function isLetter({ key, code }, letter) {
  return /^[a-z]$/i.test(key) ? key.toLowerCase() === letter : code === `Key${letter.toUpperCase()}`;
}

/** Leaves alike text alone, which a screen reader would otherwise announce again. */
function set(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function question(name, choices, words, values) {
  const { title, question, low, high, anchors } = words[name];
  const texts = anchors ?? words.categories;
  const chosen = el("b", { "aria-hidden": "true" }, texts[choices.indexOf(values[name])]);
  const options = choices.map((value, i) => {
    const onchange = () => {
      values[name] = value;
      chosen.textContent = texts[i];
    };
    const input = { type: "radio", name, value, checked: values[name] === value, onchange };
    return el("label", {},
      el("input", input),
      el("span.option", {}, i < 10 && el("b", {}, `${(i + 1) % 10} `), el("span", {}, texts[i])));
  });
  return el("fieldset", { name, tabindex: -1 },
    el("legend", {}, el("b", {}, title), " ", el("span", {}, question), anchors && chosen),
    el(anchors ? "div.scale" : "div.categories", {}, options),
    anchors && el("p.ends", {}, el("span", {}, low), el("span", {}, high)));
}
