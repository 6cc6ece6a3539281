// Menus, and all else that the user opens and closes.
const opened = new Map();

const closeMenus = (except) => {
  const menus = [...document.querySelectorAll("details.menu[open]")].filter((menu) => menu !== except);
  for (const menu of menus) {
    opened.set(menu.dataset.key, (menu.open = false));
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
  }
  return menus.length > 0;
};

document.addEventListener("click", (event) => {
  const { target } = event;
  closeMenus(target.closest("button") ? null : target.closest("details.menu"));
  const details = target.closest("summary")?.parentElement;
  // Selecting words in a folded message must not open or close it.
  if (details && target.closest(".said") && document.getSelection().toString()) return event.preventDefault();
  if (details) opened.set(details.dataset.key, !details.open);
});

// A redraw would close what the user opened.
new MutationObserver(() => {
  for (const details of document.querySelectorAll("details[data-key]")) {
    const wanted = opened.get(details.dataset.key) ?? details.open;
    if (details.open !== wanted) details.open = wanted;
  }
}).observe(document.body, { childList: true, subtree: true, attributeFilter: ["open", "data-key"] });
