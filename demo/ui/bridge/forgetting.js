// After "Delete all my data", every tab of this browser drops its drafts and loads afresh. That
// leaves nothing in any box or hidden panel. A tab that was asleep or closed does so on its return.
const lastDeletion = () => {
  try {
    return localStorage.memoryLabDeletion ?? "";
  } catch {
    return ""; // storage is blocked, so no other tab is this visitor's
  }
};
const dropDrafts = () => ["Draft", "System"].forEach((name) => remember(name, null));
const startAfresh = () => (dropDrafts(), location.reload());

if ((recalled("Deletion") ?? "") !== lastDeletion()) dropDrafts();
remember("Deletion", lastDeletion());

window.addEventListener("storage", ({ key }) => key === "memoryLabDeletion" && startAfresh());
window.addEventListener("lab:forget", () => {
  try {
    localStorage.memoryLabDeletion = Date.now();
  } catch {}
  startAfresh();
});
