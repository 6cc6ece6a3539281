// Receives the messages that demo/ui/bridge/screen.py writes. `watch`, `props` and `trigger` are gr.HTML's.
const seen = new Set(); // Gradio repeats an event's last message when the event ends
let last = null;
window.memoryLabPanels = {};
window.memoryLabControls = {};

const save = ({ name, text }) => {
  // Straight from the browser, so an export never has an address that others could guess.
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
};

const receive = () => {
  const message = props.value && JSON.parse(props.value);
  if (!message || seen.has(message.id)) return;
  if (message.after !== last) {
    const section = OPEN_SECTION; // filled in from private.py
    trigger("missed", { action: "redraw", with: { section: section ?? "patient" } });
  }
  seen.add((last = message.id));

  for (const [name, html] of Object.entries(message.panels)) {
    window.memoryLabPanels[name] = html;
    window.dispatchEvent(new Event(`drawn:${name}`));
  }
  for (const [id, changes] of Object.entries(message.controls)) {
    window.memoryLabControls[id] = { ...window.memoryLabControls[id], ...changes };
  }
  if (Object.keys(message.controls).length) trigger("controls");
  message.files.forEach(save);
};
watch("value", receive);
receive();
