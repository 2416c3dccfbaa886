// Folding the tree, and moving through long lists of links with the arrow keys.

function fold(item, isFolded) {
  item.querySelector(":scope > .row > button.fold")?.setAttribute("aria-expanded", !isFolded);
  item.querySelector(":scope > ul")?.classList.toggle("folded", isFolded);
}

const above = (item) => item.parentElement.closest("li");

function reveal(link) {
  if (!link) return;
  for (let item = above(link.closest("li")); item; item = above(item)) fold(item, false);
  makeOneTabStop(link.closest(".roving"), link);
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

function setUpTree(article) {
  const tree = article.querySelector(".tree");
  const foldAll = (isFolded) => {
    all("li", tree).forEach((item) => fold(item, isFolded));
    makeOneTabStop(tree);
  };
  tree.addEventListener("click", ({ target }) => {
    if (!target.matches("button.fold")) return;
    fold(target.closest("li"), target.ariaExpanded === "true");
    makeOneTabStop(tree, target.nextElementSibling);
  });
  article.querySelector(".fold-all").addEventListener("click", () => foldAll(true));
  article.querySelector(".unfold-all").addEventListener("click", () => foldAll(false));
  if (tree.matches(".long")) foldAll(true);
  all(".roving", article).forEach((list) => makeOneTabStop(list));
}
