// Shows the screen that the address names, and changes the address when a control is used.
let shownPack = null;
let asked = 0;

const changeOf = (control, value, pack = shownPack) => ACTIONS[control.dataset.action]?.({ ...control.dataset, value }, pack);

const show = async (scrollTo) => {
  const [number, texts, trouble] = [++asked, SITE.texts[language()], document.getElementById("trouble")];
  let pack;
  try {
    pack = await load(`${language()}-${packName()}`);
  } catch {
    return (trouble.textContent = texts.missing);
  }
  if (number !== asked) return; // the address changed while that was loading
  shownPack = pack;
  document.documentElement.lang = language();
  document.getElementById("live").textContent = texts.live;
  trouble.textContent = namedChat() ? "" : texts.unknown;
  paint((window.memoryLabPanels = { lesson: "", ...panelsIn(pack) }), changeOf);
  for (const name of ["drawn:lesson", "lab:drawn"]) window.dispatchEvent(new Event(name));
  if (scrollTo) window.dispatchEvent(new CustomEvent("lab:show", { detail: scrollTo }));
};

const place = () => [section(), openChat().pack].join();

const change = (changes, scrollTo) => {
  const before = place();
  address.set("lang", language()); // or a copied link would open in its reader's language
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) address.delete(name);
    else address.set(name, value);
  }
  const moved = place() !== before; // only that is worth a step of the Back button
  try {
    history[moved ? "pushState" : "replaceState"](null, "", `#${address}`);
  } catch {} // a sandboxed frame, or a browser that finds a drag too quick
  show(moved ? "header" : scrollTo);
};

const use = (control, value) => {
  const changes = control.ariaDisabled !== "true" && changeOf(control, value);
  if (changes) change(changes, SCROLLS_TO[control.dataset.action]);
};

document.addEventListener("click", ({ target }) => {
  const control = target.closest("button[data-action], tr[data-action], svg [data-action], .said[data-action]");
  if (control) use(control, control.dataset.value);
  if (target.dataset.language) change(openChat().lesson ? afresh({ lang: target.dataset.language, lesson: openChat().lesson, section: address.get("section") }) : { lang: target.dataset.language, row: null });
});

document.addEventListener("input", ({ target }) => {
  // An arrow key moves a slider by one, which may not reach its next stop.
  const isAStepUp = target.dataset.held && !target.matches(":active") && target.value - target.dataset.shown === 1;
  const next = isAStepUp && sliderOf(shownPack, target.dataset.pane).stops.find((stop) => stop >= target.value);
  use(target, next || target.value);
});
document.addEventListener("change", () => requestAnimationFrame(showTheValues));

window.addEventListener("hashchange", () => {
  address = new URLSearchParams(location.hash.slice(1) || location.search);
  show();
});
phone.addEventListener("change", () => show());

const dark = matchMedia("(prefers-color-scheme: dark)");
const followTheTheme = () => document.body.classList.toggle("dark", dark.matches);
dark.addEventListener("change", followTheTheme);
followTheTheme();
change({});
