// A panel shows the HTML that screen.js last received for it, also if its section opens later.
const name = "NAME"; // filled in by Page.html
const paint = () => (props.value = window.memoryLabPanels?.[name] ?? "");
window.addEventListener(`drawn:${name}`, paint);
paint();
