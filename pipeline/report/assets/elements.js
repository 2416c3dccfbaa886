"use strict";
// The page's data, and small builders. Users' text is only ever added as text nodes.

const report = JSON.parse(document.getElementById("data").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const rows = (count) => `${count.toLocaleString("en")} row${count === 1 ? "" : "s"}`;
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const addressOf = (method, id) => `#${new URLSearchParams({ method: method.name, ...(id && { theme: id }) })}`;

function linkTo(method, id) {
  const link = element("a", "", element("bdi", "", method.outline.items[id].name));
  link.href = addressOf(method, id);
  link.dataset.theme = id;
  return link;
}
