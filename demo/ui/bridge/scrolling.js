// Scrolls to a panel whose start is out of sight. A phone has no room to spare above it.
window.addEventListener("lab:show", ({ detail: name }) => requestAnimationFrame(() => {
  const panel = document.getElementById(name);
  const { top } = panel.getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.6 || phone.matches) panel.scrollIntoView();
}));

// A chat stays at its newest message, except that it follows the cut while a slider moves that.
let slid = null;
document.addEventListener("input", ({ target }) => (slid = target.matches("[type=range]") && target.closest(".as-chats")));
const toTheNewest = () => {
  slid = null;
  for (const chat of document.querySelectorAll(".as-chats > .body")) chat.scrollTop = 0; // its end, as it is laid out from there
};
window.addEventListener("lab:show", toTheNewest);
document.addEventListener("click", ({ target }) => target.closest("[data-action=choose_turn]") && !document.getSelection().toString() && toTheNewest());
document.addEventListener("wheel", () => (slid = null), { passive: true });
document.addEventListener("touchmove", ({ target }) => target.matches("[type=range]") || (slid = null), { passive: true });
window.addEventListener("lab:drawn", () => slid && requestAnimationFrame(() => {
  const chat = slid?.querySelector(".body");
  if (!chat) return;
  chat.scrollTop = 0;
  const cut = [...chat.querySelectorAll("p.cut")].at(-1);
  const above = cut ? cut.getBoundingClientRect().top - chat.getBoundingClientRect().top : 0;
  if (above < 0) chat.scrollTop = above - chat.clientHeight / 3;
}));

// A message opens where it was clicked. Left alone it grows upwards, and a sticky one leaves the view.
document.addEventListener("click", ({ target, defaultPrevented }) => {
  const said = target.closest(".as-chats .said summary")?.closest(".said");
  if (!said || defaultPrevented) return;
  const { top } = said.getBoundingClientRect();
  requestAnimationFrame(() => {
    said.closest(".body")?.scrollBy(0, said.getBoundingClientRect().top - top);
    said.scrollIntoView({ block: "nearest" });
  });
});

// Scrolling back to a gap in a long chat asks for its messages, once.
let askedFor = "";
document.addEventListener("scroll", ({ target }) => {
  if (slid || !target.matches?.(".as-chats > .body") || !target.scrollTop) return;
  const gap = [...target.querySelectorAll(".unlisted")].at(-1);
  if (!gap || gap.getBoundingClientRect().bottom < target.getBoundingClientRect().top) return;
  const wanted = `${showing().thread} ${gap.textContent}`;
  if (wanted !== askedFor) gap.click();
  askedFor = wanted;
}, true);
