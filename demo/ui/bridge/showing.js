// What this tab shows, or showed before it was reloaded. Every event carries it to Python.
const recalled = (name) => {
  try {
    return JSON.parse(sessionStorage[`memoryLab${name}`]);
  } catch {} // there is none, or storage is blocked
};
const remember = (name, value) => {
  try {
    sessionStorage[`memoryLab${name}`] = JSON.stringify(value);
  } catch {}
};
const phone = matchMedia("(max-width: 700px)"); // as in phone.css
const showing = () => {
  const header = document.querySelector(".lab-header");
  const { section, thread, turn, own_key, projector, layout, scoring_stopped } = header?.dataset ?? recalled("Showing") ?? {};
  return { section, thread, turn, own_key, projector, layout, scoring_stopped, narrow: phone.matches, address: location.origin + location.pathname, listens: true };
};
