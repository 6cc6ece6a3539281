// Passes what happens in the server-drawn panels on to Python. `trigger` comes from gr.HTML.
// <button data-action="open_thread" data-name="x"> calls open_thread(tab, name="x").
const MOST_TEXT_BYTES = 10_000_000;
const act = (action, values = {}, origin = {}) => {
  if (new Blob([JSON.stringify(values)]).size > MOST_TEXT_BYTES) [action, values] = ["refuse_text", {}];
  trigger("click", { action, with: values, ...showing(), ...origin });
};

// As `act`, with a promise of "taken" or "refused". It also ends if the lab has long been silent.
const ANSWER_MILLISECONDS = 15000;
const unanswered = new Map();
let serial = 0;
const actAndWait = (action, values, origin) => new Promise((resolve) => {
  unanswered.set(++serial, resolve);
  setTimeout(resolve, ANSWER_MILLISECONDS);
  act(action, values, { ...origin, serial });
});
window.addEventListener("lab:answered", ({ detail }) => {
  unanswered.get(detail.serial)?.(detail.outcome);
  unanswered.delete(detail.serial);
});

window.addEventListener("pagehide", () => remember("Showing", showing()));
phone.addEventListener("change", () => act("redraw"));

// A phone that slept, or lost the network, has missed what its class did.
const catchUp = () => !document.hidden && document.querySelector("[data-in_class=true]") && act("redraw");
document.addEventListener("visibilitychange", catchUp);
window.addEventListener("online", catchUp);

// A link may name a lesson or a class. It then leaves the address, so that a reload goes on from there.
const followTheLink = () => {
  const address = new URL(location);
  const [name, code] = ["lesson", "class"].map((key) => address.searchParams.get(key));
  if (!name && !code) return;
  ["lesson", "class"].forEach((key) => address.searchParams.delete(key));
  history.replaceState(history.state, "", address);
  if (code) act("follow_class_link", { code });
  else act("open_lesson", { name });
};
if (window.memoryLabPanels?.header) followTheLink();
else window.addEventListener("drawn:header", followTheLink, { once: true });

let grabbed = {}; // what was on screen when the slider that is held began to move

const send = (source, more, action = source.dataset.action, how = act) => {
  const values = { ...source.dataset };
  const { confirm: question, held, from } = values;
  if (from) values.text = document.getElementById(from).value;
  for (const field of source.closest("fieldset")?.querySelectorAll("[name]") ?? []) values[field.name] = field.value;
  // Unlike a disabled button, one that only says so keeps the focus.
  if (source.ariaDisabled === "true" || (question && !confirm(question))) return;
  return how(action, { ...values, ...more }, held ? grabbed : {});
};

document.addEventListener("click", (event) => {
  const at = (selector) => event.target.closest(selector);
  if (at("[data-language]")) {
    window.memoryLabLanguage = at("[data-language]").dataset.language;
    try {
      localStorage.memoryLabLanguage = window.memoryLabLanguage;
    } catch {}
    trigger("change");
  } else if (at(".said[data-action]")) {
    if (!document.getSelection().toString()) send(at("[data-action]")); // or words are being picked
  } else if (at("button[data-action], tr[data-action], svg [data-action]")) {
    // The second half of a double click would act twice, or on whatever the first put there.
    if (event.detail < 2 || at("[data-back], [data-forward]")) send(at("[data-action]"));
  }
});

// A slider that is held calls its `data-held` action: at once, and then at most once in so long.
const HELD_MILLISECONDS = 60;
let resting = null;
let moved = null;
const slide = (slider) => {
  moved = resting && slider;
  if (resting || !slider) return;
  send(slider, { value: slider.value, at: Date.now() }, slider.dataset.held);
  resting = setTimeout(() => ((resting = null), slide(moved)), HELD_MILLISECONDS);
};
document.addEventListener("input", ({ target }) => {
  if (!target.dataset.held) return;
  if (!grabbed.thread) grabbed = showing();
  slide(target);
});
// One that is put back where it was gives no `change`.
document.addEventListener("pointerdown", () => (grabbed = {}));
