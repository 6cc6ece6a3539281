// The system prompt's boxes. Only an edit is saved, and it is kept here until the lab shows it back.
let edit = recalled("System");
let reloaded = Boolean(edit);
const keepEdit = (latest) => remember("System", (edit = latest));
const saveEdit = () => edit && act("set_system", { text: edit.text }, { thread: edit.thread });

document.addEventListener("input", ({ target }) => {
  if (target.matches("textarea.system")) keepEdit({ thread: target.dataset.thread, text: target.value });
});
document.addEventListener("change", ({ target }) => target.matches("textarea.system") && saveEdit());

new MutationObserver(() => {
  // The box of a section that is closed is not redrawn, so it may show an earlier thread.
  const box = document.querySelector(`#section-${showing().section} textarea.system`);
  if (!box) return;
  const { thread, shown } = box.dataset;
  if (edit?.text === shown) keepEdit(null);
  if (reloaded && edit?.thread === thread) saveEdit();
  reloaded = false;
  const text = edit?.thread === thread ? edit.text : shown;
  if (box.value !== text) box.value = text;
}).observe(document.body, { childList: true, subtree: true, attributeFilter: ["data-shown", "data-thread", "data-section"] });
