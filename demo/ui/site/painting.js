// Putting a panel's HTML on the page. Nodes are changed in place, so a slider stays under the finger.
const morph = (old, fresh) => {
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  for (const extra of olds.slice(freshes.length)) extra.remove();
  freshes.forEach((node, place) => {
    const there = olds[place];
    if (!there) old.append(node);
    else if (there.nodeName !== node.nodeName) there.replaceWith(node);
    else if (node.nodeType !== Node.ELEMENT_NODE) there.data === node.data || (there.data = node.data);
    else {
      for (const { name } of [...there.attributes]) node.hasAttribute(name) || there.removeAttribute(name);
      for (const { name, value } of node.attributes) there.getAttribute(name) === value || there.setAttribute(name, value);
      morph(there, node);
    }
  });
};

// What only the live lab can do is taken out, so that no button is dead.
const prune = (root, works) => {
  for (const part of root.querySelectorAll("[data-live]")) part.remove();
  for (const control of root.querySelectorAll("[data-action]")) {
    for (const option of [...(control.options ?? [])]) works(control, option.value) || option.remove();
    if (works(control, control.dataset.value ?? control.value)) continue;
    if (control.matches("[data-back], [data-forward]")) control.ariaDisabled = "true";
    else if (control.matches("tr, svg *, .said")) delete control.dataset.action;
    else if (control.matches(".spec, .place")) control.outerHTML = `<span class="${control.className}">${control.innerHTML}</span>`;
    else (control.closest("label") ?? control).remove();
  }
};

const paint = (panels, works) => {
  for (const panel of document.querySelectorAll(".panel")) {
    const { content } = Object.assign(document.createElement("template"), { innerHTML: panels[panel.id] ?? "" });
    prune(content, works);
    morph(panel, content);
  }
  showTheValues();
};

const showTheValues = () => {
  for (const control of document.querySelectorAll("select, [type=range]:not(:active)")) {
    control.value = control.dataset.shown ?? control.getAttribute("value");
  }
};
