// The keyboard: Escape, Enter, and where the focus goes after a redraw.
const usable = (selector) => document.querySelector(`${selector}:not([aria-disabled=true])`);

document.addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape" || closeMenus()) return;
  if (target.matches(".term > button")) return target.blur();
  (usable("[data-action=dismiss]") ?? usable("[data-action=close_code]") ?? usable(".projector [data-action=set_projector]"))?.click();
});

document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches("[data-enter]")) target.closest("fieldset").querySelector(".primary").click();
});

// A redraw may hide the focused button, or reuse it for another action. A second Enter must then
// not land on that action, so the focus moves to the nearest thing that is safe.
let focused = null;
document.addEventListener("focusin", ({ target }) => {
  const around = target.closest(".pane, .panel");
  focused = target.matches(".panel button[data-action]") && { target, around, action: target.dataset.action };
});
window.addEventListener("lab:drawn", () => requestAnimationFrame(() => {
  const { target, around, action } = focused || {};
  if (!target || ![target, document.body].includes(document.activeElement)) return;
  if (target.checkVisibility() && target.dataset.action === action) return;
  const near = around.querySelector("[data-onward], [data-next-lesson], input[type=range], #message");
  focused = null;
  target.blur();
  (near ?? around).focus({ preventScroll: true });
}));

// A pane's code opens over the page, so the focus goes there, and back to the pane's menu after it.
let opener = null;
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-action=get_chatbot], [data-action=show_strategy]")) opener = target.closest(".menu").querySelector("summary");
});
let wasOpen = false;
window.addEventListener("lab:drawn", () => requestAnimationFrame(() => {
  const code = document.querySelector(".sheet pre");
  if (Boolean(code) !== wasOpen) (code ?? opener)?.focus({ preventScroll: true });
  wasOpen = Boolean(code);
}));
