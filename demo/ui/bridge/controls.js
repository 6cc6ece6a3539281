// Menus, boxes and sliders show what the lab drew, since that is what every action acts on.
// A redraw changes only their attributes, so this carries those over. `send` is in clicks.js.

// The one exception is the control that the user is changing, until the lab has answered. A redraw
// may reuse that control for another thread or pane, and then the change is no longer its own.
let changing = null;
const purposeOf = (control) => JSON.stringify([showing().thread, { ...control.dataset, shown: "", memory: "" }]);
const beginChanging = (control) => (changing = { control, purpose: purposeOf(control) });
const isChanging = (control) => changing?.control === control && changing.purpose === purposeOf(control);

const drafts = new Map(); // typed but not yet used, in boxes that come and go with their panels

const showWhatWasDrawn = () => {
  for (const control of document.querySelectorAll("[data-action]:is(select, input):not([type=file])")) {
    control.ariaInvalid = isChanging(control) && changing.refused ? "true" : null;
    if (isChanging(control)) continue;
    const drawn = control.dataset.shown ?? control.getAttribute("value");
    if (control.type === "checkbox") control.checked = control.hasAttribute("checked");
    else if (control.value !== drawn) control.value = drawn;
  }
  for (const box of document.querySelectorAll("[data-draft]")) {
    const draft = drafts.get(box.dataset.draft) ?? box.value;
    if (box.value !== draft) box.value = draft;
  }
};
const stopChanging = (change) => {
  if (changing === change) changing = null;
  showWhatWasDrawn();
};

document.addEventListener("input", ({ target }) => {
  if (target.dataset.draft) drafts.set(target.dataset.draft, target.value);
  if (!target.dataset.action) return;
  const wasRefused = changing?.refused;
  beginChanging(target);
  if (wasRefused) showWhatWasDrawn();
});

document.addEventListener("change", async ({ target }) => {
  if (!target.dataset.action || target.type === "file") return;
  const value = target.type === "checkbox" ? String(target.checked) : target.value;
  const more = target.dataset.held ? { value, at: Date.now() } : { value };
  const change = beginChanging(target);
  const answer = target.reportValidity() && send(target, more, target.dataset.action, actAndWait);
  change.sent = Boolean(answer);
  moved = null; // a slider has been let go, so clicks.js must send no further preview of it
  grabbed = {};
  if (!answer) return;
  // Until another thread is on screen, a click acts on this one, so the menu goes on naming it.
  if (target.dataset.action === "open_thread") stopChanging(change);
  // Typed text that was refused stays, marked, so that it can be mended.
  change.refused = (await answer) === "refused" && ["text", "number"].includes(target.type);
  requestAnimationFrame(() => (change.refused ? showWhatWasDrawn() : stopChanging(change)));
});

// A value that is not valid was never sent, and neither was one that was put back where it began.
document.addEventListener("focusout", ({ target }) => {
  if (changing?.control === target && !changing.sent) stopChanging(changing);
});

new MutationObserver(showWhatWasDrawn).observe(document.body, {
  childList: true,
  subtree: true,
  attributeFilter: ["value", "data-shown", "max", "checked", "data-thread", "data-pane", "data-draft"],
});
