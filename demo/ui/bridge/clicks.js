// Passes what happens in the server-drawn panels on to Python. `trigger` comes from gr.HTML.
// <button data-action="open_thread" data-name="x"> calls open_thread(tab, name="x").
const send = (source, more) => {
  const { action, confirm: question, limit, ...rest } = source.dataset;
  if (question && !confirm(question)) return;
  trigger("click", { action, with: { ...rest, ...more } });
};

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

const opened = new Map();

document.addEventListener("click", (event) => {
  const at = (selector) => event.target.closest(selector);
  if (at("summary")) {
    const details = at("details");
    opened.set(details.dataset.key, !details.open);
  } else if (at("button.copy")) {
    copy(at("button.copy"));
  } else if (at("[data-language]")) {
    window.memoryLabLanguage = at("[data-language]").dataset.language;
    try {
      localStorage.memoryLabLanguage = window.memoryLabLanguage;
    } catch {}
    trigger("change");
  } else if (at("button[data-action], tr[data-action]")) {
    send(at("[data-action]"));
  }
});

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.action) return;
  if (target.type !== "file") {
    if (target.reportValidity()) send(target, { value: target.type === "checkbox" ? String(target.checked) : target.value });
    return;
  }
  const [file] = target.files;
  const reader = new FileReader();
  reader.onload = () => send(target, { name: file.name, content: reader.result.split(",")[1] ?? "" });
  if (file.size > target.dataset.limit) send(target, { name: file.name, content: null });
  else reader.readAsDataURL(file);
  target.value = "";
});

// A redraw changes attributes only. This carries them over to what the controls really show,
// and keeps open what the user opened.
new MutationObserver(() => {
  for (const control of document.querySelectorAll("[data-action]:is(select, input):not([type=file]):not(:focus)")) {
    if (control.type === "checkbox") control.checked = control.hasAttribute("checked");
    else control.value = control.getAttribute("value");
  }
  for (const details of document.querySelectorAll("details[data-key]")) {
    const wanted = opened.get(details.dataset.key) ?? details.open;
    if (details.open !== wanted) details.open = wanted;
  }
}).observe(document.body, { childList: true, subtree: true, attributeFilter: ["value", "checked", "open"] });
