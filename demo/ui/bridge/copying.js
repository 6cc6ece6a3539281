// The Copy buttons.
const copy = async (button) => {
  const parts = button.closest("[data-copy-from]").querySelectorAll("[data-copy]");
  const text = [...parts].map((part) => part.dataset.copy + part.textContent).join("\n\n");
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else { // plain http on a classroom's network has no clipboard API
    const box = Object.assign(document.body.appendChild(document.createElement("textarea")), { value: text });
    box.select();
    document.execCommand("copy");
    box.remove();
  }
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1200);
};

document.addEventListener("click", ({ target }) => target.matches("button.copy") && copy(target));
