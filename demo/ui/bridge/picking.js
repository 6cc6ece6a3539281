// Selecting words in a message offers to track them. `act` is in clicks.js.
const pick = Object.assign(document.createElement("button"), { id: "pick" });
const WORD_START = /[\p{L}\p{N}]*$/u;
const WORD_END = /^[\p{L}\p{N}]*/u;

// A selection that stops inside a word takes the whole of it.
const pickedWords = (range, words) => {
  const before = range.startContainer.textContent.slice(0, range.startOffset);
  const after = range.endContainer.textContent.slice(range.endOffset);
  const inText = (node) => node.nodeType === Node.TEXT_NODE;
  const start = inText(range.startContainer) && WORD_END.exec(words)[0] ? WORD_START.exec(before.slice(-40))[0] : "";
  const end = inText(range.endContainer) && WORD_START.exec(words.slice(-1))[0] ? WORD_END.exec(after)[0] : "";
  return (start + words + end).trim();
};

// The same words may stand in several messages. What comes before them tells which is meant.
const textBefore = (range) => {
  const upToIt = new Range();
  upToIt.selectNodeContents(range.startContainer.parentElement.closest(".text, .markdown") ?? range.startContainer);
  upToIt.setEnd(range.startContainer, range.startOffset);
  return upToIt.toString().slice(-200);
};

document.addEventListener("selectionchange", () => {
  const selection = document.getSelection();
  const area = selection.toString().trim() && selection.anchorNode.parentElement?.closest("[data-pick]");
  if (!area) return pick.remove();
  const range = selection.getRangeAt(0);
  const { left, bottom } = range.getBoundingClientRect();
  pick.value = pickedWords(range, selection.toString());
  pick.dataset.before = textBefore(range);
  pick.textContent = `${area.dataset.pick} “${pick.value}”`;
  (document.querySelector(".gradio-container .contain") ?? document.body).append(pick);
  pick.style.left = `${Math.max(Math.min(left, innerWidth - pick.offsetWidth - 8), 8)}px`;
  pick.style.top = `${Math.max(Math.min(bottom + 8, innerHeight - 48), 8)}px`;
});
pick.addEventListener("pointerdown", (event) => event.preventDefault()); // or the selection would go
pick.addEventListener("mousedown", (event) => event.preventDefault());
pick.addEventListener("click", () => {
  act("track_words", { words: pick.value, before: pick.dataset.before });
  document.getSelection().removeAllRanges();
});
