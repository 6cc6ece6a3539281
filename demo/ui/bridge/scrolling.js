// Scrolls to a panel whose start is out of sight. A phone has no room to spare above it.
window.addEventListener("lab:show", ({ detail: name }) => requestAnimationFrame(() => {
  const panel = document.getElementById(name);
  const { top } = panel.getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.6 || phone.matches) panel.scrollIntoView();
}));
