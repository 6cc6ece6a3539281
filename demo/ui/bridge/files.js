// Files to the server and back. They travel inside events, so none has an address to guess.

// An import reads only the log, which the lab writes last. demo/formats/importing.py does the same.
const withoutTurns = async (file, limit) => {
  const opening = (await file.slice(0, 40).text()).match(/^\{"format": \d+, /);
  const tail = opening ? await file.slice(-limit).text() : "";
  const log = tail.indexOf('], "log": [');
  return log >= 0 ? new Blob([opening[0], tail.slice(log + 3)]) : file;
};

const PIECE_BYTES = 2_000_000;

const inBase64 = (blob) => new Promise((resolve) => {
  const reader = new FileReader();
  reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
  reader.readAsDataURL(blob);
});

const sendFile = async (action, chosen, limit) => {
  const [name, file] = [chosen.name, await withoutTurns(chosen, limit)];
  if (file.size > limit) return act(action, { name, content: null });
  for (let start = 0; ; start += PIECE_BYTES) {
    const content = await inBase64(file.slice(start, start + PIECE_BYTES));
    if (start + PIECE_BYTES >= file.size) return actAndWait(action, { name, content, start });
    await actAndWait("receive_piece", { content, start });
  }
};

let uploads = Promise.resolve(); // one after another, so that two files' pieces never mix
document.addEventListener("change", ({ target }) => {
  if (!target.dataset.action || target.type !== "file" || !target.files.length) return;
  const [chosen, { action, limit }] = [target.files[0], target.dataset];
  const next = () => sendFile(action, chosen, Number(limit));
  uploads = uploads.then(next, next);
  target.value = "";
  closeMenus();
});

window.addEventListener("lab:download", ({ detail: { name, text } }) => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
});
