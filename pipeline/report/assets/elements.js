"use strict";
// The page's data, and small builders. Users' text is only ever added as text nodes.
// A page that uses the shared scripts defines `choose(id, isOpened)` and `addressOf(method, id)`.

const report = JSON.parse(document.getElementById("data").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const rows = (count) => counted(count, report.unit ?? "row");
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
const bdi = (text) => element("bdi", "", text);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function button(text, act) {
  const made = element("button", "", text);
  made.type = "button";
  made.addEventListener("click", act);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function linkTo(method, id) {
  const link = element("a", "", bdi(method.outline.items[id]?.name ?? "no theme"));
  link.href = addressOf(method, id);
  link.dataset.theme = id;
  return link;
}

// A list of links, with commas between them.
const linksTo = (method, ids) => ids.flatMap((id) => [", ", linkTo(method, id)]).slice(1);

const leavesBelow = (children, id) => (id in children ? children[id].flatMap((own) => leavesBelow(children, own)) : [id]);
