// What both views share. Stored text reaches the page only as text nodes, never as markup.

const main = document.querySelector("main");
const views = document.querySelector("#views");
const statusLine = document.querySelector("#status");

/** Children that are strings become text. Lists are spread, and empty values left out. */
function element(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), children);
}

function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) parent.append(child);
  return parent;
}

function say(...parts) {
  statusLine.textContent = parts.filter(Boolean).join(" · ");
}

function figure(number) {
  return number.toLocaleString("en");
}

function counted(number, noun) {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** A name from the wire, as it is shown. */
function spaced(name) {
  return name.replaceAll("_", " ");
}
