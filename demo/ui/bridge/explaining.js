// A term's meaning shows while it has the focus, which Safari does not give to a button that is tapped.
document.addEventListener("click", ({ target }) => target.closest(".term > button")?.focus());

// The hint is for a browser's first visit, until it is closed or is no longer drawn.
const hinting = (is) => document.body.classList.toggle("first-visit", is);
try {
  hinting(!localStorage.memoryLabVisited);
  localStorage.memoryLabVisited = "yes";
} catch {} // storage is blocked, so every visit would look like the first

document.addEventListener("click", ({ target }) => target.closest(".hint button") && hinting(false));
window.addEventListener("drawn:lesson", () => window.memoryLabPanels.lesson.includes('class="hint"') || hinting(false));
