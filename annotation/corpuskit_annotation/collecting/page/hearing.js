// One trial's sound, and the record of how it was heard.

import { kept, request } from "./kit.js";

// One element throughout: a phone lets it play unasked only after a tap has started it once.
const audio = new Audio();

let hiddenFor = 0;
let hiddenAt = performance.now();
document.addEventListener("visibilitychange", () => {
  if (document.hidden) hiddenAt = performance.now();
  else hiddenFor += performance.now() - hiddenAt;
});
/** Seconds on a clock that stands still while the page is out of sight. */
const now = () => ((document.hidden ? hiddenAt : performance.now()) - hiddenFor) / 1000;

export class Hearing {
  /** `last` is the answer that this one corrects, if it does. */
  constructor(trial, last) {
    this.trial = trial;
    this.revision = last ? last.revision + 1 : 0;
    this.values = { ...last?.values };
    this.heard = Boolean(last);
    this.replays = 0;
    this.seconds = 0;
  }

  /** `changed` is called whenever there is something new to show. */
  async open(changed) {
    this.changed = changed;
    this.since = now();
    if (!this.sound) {
      const sent = await request(`audio/${this.trial}`, { as: "blob", seconds: 120 });
      [this.sound, this.receipt] = [sent.data, sent.headers.get("receipt")];
    }
    if (this.changed !== changed) return;
    URL.revokeObjectURL(audio.src);
    audio.src = URL.createObjectURL(this.sound);
    audio.onplay = audio.onpause = audio.ontimeupdate = audio.onerror = changed;
    audio.onended = () => this.ended();
    this.ready = true;
    changed();
    if (!this.heard) this.toggle();
  }

  close() {
    this.seconds = this.elapsed();
    this.changed = this.ready = null;
    audio.onplay = audio.onpause = audio.ontimeupdate = audio.onerror = audio.onended = null;
    audio.pause();
  }

  ended() {
    // A headset's or lock screen's buttons can skip to the end.
    let played = 0;
    for (let i = 0; i < audio.played.length; i++) {
      played += audio.played.end(i) - audio.played.start(i);
    }
    if (!this.heard && played > audio.duration - 0.25) {
      [this.heard, this.since] = [true, now()];
      const before = kept("heard");
      this.count(before?.trial === this.trial ? before.replays + 1 : 0);
    }
    this.changed();
  }

  /** After a reload a clip must be heard again, and that is a replay too. */
  count(replays) {
    this.replays = replays;
    if (!this.revision) kept("heard", { trial: this.trial, replays });
  }

  toggle() {
    if (!this.ready) return;
    if (this.playing) return audio.pause();
    if (this.heard && !this.midway) this.count(this.replays + 1);
    audio.play().catch(() => this.changed?.()); // If the browser wants a tap, there is the button.
  }

  get playing() {
    return Boolean(this.ready) && !audio.paused && !audio.ended;
  }

  get midway() {
    return Boolean(this.ready) && audio.currentTime > 0 && !audio.ended;
  }

  get broken() {
    return Boolean(this.ready && audio.error);
  }

  get share() {
    return (this.ready && audio.currentTime / audio.duration) || 0;
  }

  /** Since the end of the first hearing. */
  elapsed() {
    return this.seconds + (this.heard && this.changed ? now() - this.since : 0);
  }

  answer() {
    const { trial, receipt, revision, values, replays } = this;
    const seconds = Math.round(this.elapsed() * 1000) / 1000;
    return { trial, receipt, revision, values, replays, seconds };
  }
}
