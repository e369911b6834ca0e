import { button, el, kept, paragraphs, persist, showTemplate } from "./kit.js";
import { lead } from "./lead.js";
import { rater } from "./rater.js";

addEventListener("hashchange", () => location.reload());
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.status === 401) event.preventDefault(); // The page has said so.
});

persist("session", {}, () => showTemplate("no-server")).then((session) => {
  const codes = Object.keys(session.wording);
  const browser = navigator.languages.flatMap((code) => [code, code.split("-")[0]]);
  const wanted = [kept("language"), session.language, ...browser, "en"];
  speak(session, wanted.find((code) => codes.includes(code)));
  (session.rater === null ? lead : rater)(session);
});

/** Set `session.words`, and draw the header in them. Each view sets `session.redraw`. */
function speak(session, code) {
  const words = (session.words = session.wording[code]);
  document.documentElement.lang = code;
  document.title = words.title;
  const options = Object.entries(session.wording).map(([value, { language }]) =>
    el("option", { value, lang: value, selected: value === code }, language));
  const onchange = ({ target }) => {
    kept("language", target.value);
    speak(session, target.value);
    session.redraw?.();
    document.querySelector("select").focus();
  };
  const help = el("dialog", { "aria-label": words.help },
    paragraphs(words.instructions),
    el("p.keys", {}, words.keys),
    button(words.resume, () => help.close(), "primary"));
  document.querySelector("header").replaceChildren(
    el("b", {}, words.title),
    ...(session.rater === null ? [] : [button(words.help, () => help.showModal()), help]),
    el("select", { onchange, "aria-label": "Language / 语言" }, options));
}
