// Receives the messages that demo/ui/bridge/screen.py writes. `watch`, `props` and `trigger` are gr.HTML's.
const seen = new Set(); // Gradio repeats an event's last message when the event ends
let last = null;
window.memoryLabPanels = {};
window.memoryLabControls = {};

const receive = () => {
  const message = props.value && JSON.parse(props.value);
  if (!message || seen.has(message.id)) return;
  if (message.after !== last) trigger("missed", { action: "redraw", ...showing() });
  seen.add((last = message.id));

  for (const [name, html] of Object.entries(message.panels)) {
    window.memoryLabPanels[name] = html;
    window.dispatchEvent(new Event(`drawn:${name}`));
  }
  for (const [id, changes] of Object.entries(message.controls)) {
    window.memoryLabControls[id] = { ...window.memoryLabControls[id], ...changes };
  }
  if (Object.keys(message.controls).length) trigger("controls");
  for (const [name, detail] of [...message.signals, ["drawn"]]) {
    window.dispatchEvent(new CustomEvent(`lab:${name}`, { detail }));
  }
};
watch("value", receive);
receive();
