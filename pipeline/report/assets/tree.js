// Folding the tree, and moving through long lists of links with the arrow keys.

function fold(item, isFolded) {
  item.querySelector(":scope > .row > button.fold")?.setAttribute("aria-expanded", !isFolded);
  item.querySelector(":scope > ul")?.classList.toggle("folded", isFolded);
}

const above = (item) => item.parentElement.closest("li");

// The chosen theme is shown even if a search has left it out.
function reveal(link) {
  if (!link) return;
  link.closest("li").hidden = false;
  for (let item = above(link.closest("li")); item; item = above(item)) {
    item.hidden = false;
    fold(item, false);
  }
  makeOneTabStop(link.closest(".roving"), link);
}

// Show only a set of themes and the groups above them, or with null all.
function narrowTree(tree, ids) {
  const nodes = all("li", tree);
  const shown = new Set();
  for (const node of nodes) {
    if (!node.classList.toggle("match", Boolean(ids?.has(node.querySelector("a").dataset.theme)))) continue;
    for (let item = node; item; item = above(item)) shown.add(item);
  }
  for (const node of nodes) node.hidden = Boolean(ids) && !shown.has(node);
  for (const node of shown) fold(node, false);
}

function foldAll(tree, isFolded) {
  all("li", tree).forEach((item) => fold(item, isFolded));
  makeOneTabStop(tree);
}

function makeOneTabStop(list, stop = list.querySelector("a")) {
  for (const link of all("a:not([tabindex='-1'])", list)) link.tabIndex = -1;
  if (stop) stop.tabIndex = 0;
}

function moveByKey(event) {
  const list = event.target.closest(".roving");
  if (!list || !event.target.matches("a")) return;
  const links = all("a", list).filter((link) => link.offsetParent);
  const at = links.indexOf(event.target);
  const item = event.target.closest(".tree li");
  let next = links[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key]];
  if (item && ["ArrowLeft", "ArrowRight"].includes(event.key)) {
    const isOpen = item.querySelector(":scope > ul:not(.folded)");
    fold(item, event.key === "ArrowLeft");
    if (event.key === "ArrowLeft" && !isOpen) next = above(item)?.querySelector("a");
  }
  if (!next) return;
  event.preventDefault();
  makeOneTabStop(list, next);
  next.focus();
  choose(next.dataset.theme, false);
}

function setUpTree(within) {
  const tree = within.querySelector(".tree");
  tree.addEventListener("click", ({ target }) => {
    if (!target.matches("button.fold")) return;
    fold(target.closest("li"), target.ariaExpanded === "true");
    makeOneTabStop(tree, target.nextElementSibling);
  });
  within.querySelector(".fold-all").onclick = () => foldAll(tree, true);
  within.querySelector(".unfold-all").onclick = () => foldAll(tree, false);
  foldAll(tree, tree.matches(".long"));
}
