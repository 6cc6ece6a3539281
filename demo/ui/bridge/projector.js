// Projector mode: the keys that step through the turns, and text that fits. `usable` is in keys.js.
// A presenter's clicker sends Page Up and Page Down. Up and Down still move a slider.
const STEPS = { ArrowLeft: ["back"], PageUp: ["back"], ArrowRight: ["forward", "onward"], PageDown: ["forward", "onward"] };

document.addEventListener("keydown", (event) => {
  const { key, target, altKey, metaKey } = event;
  const isTyping = target.matches("select, textarea, input:not([type=range])") && target.value;
  if (!document.querySelector(".projector") || !STEPS[key] || isTyping || altKey || metaKey) return;
  event.preventDefault();
  STEPS[key].map((way) => usable(`#vote [data-${way}]`) ?? usable(`[data-${way}]`)).find(Boolean)?.click();
});

// What is too long shrinks until it is whole, and only past the smallest size does it scroll.
const SMALLEST_PIXELS = 16;
const shrink = (panel, from, alsoSet = () => {}) => {
  const size = Math.min(0.0287 * innerHeight, 0.0162 * innerWidth); // --size in projector.css
  for (let share = from; share * size >= SMALLEST_PIXELS; share -= 0.04) {
    panel.style.setProperty("--fit", share);
    alsoSet(share);
    if (panel.scrollHeight <= panel.clientHeight + 1) return;
  }
  panel.style.setProperty("--fit", 0); // the style sheet holds it at the smallest size
};
const fit = () => {
  const section = document.querySelector("#section-compare:has(.projector):has(.overview)");
  if (!section) return;
  const [overview, replies] = [section.querySelector("#overview"), section.querySelector("#panes")];
  // Very long replies take some of the overview's width too, but not from under a slider that is held.
  const isHeld = section.querySelector("[type=range]:active");
  shrink(replies, 1, (share) => isHeld || section.style.setProperty("--replies", share < 0.8 ? "17fr" : "9fr"));
  shrink(overview, Math.min(1, (2 * overview.clientWidth) / innerWidth));
};
for (const name of ["lab:drawn", "resize"]) window.addEventListener(name, () => requestAnimationFrame(fit));
