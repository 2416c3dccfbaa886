// The tree, the cards and the tabs. Users' text is only ever added as text nodes.

const { methods, samples, separator } = JSON.parse(document.getElementById("data").textContent);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const title = (item, otherwise) => ("theme" in item ? `${item.name} (#${item.theme})` : otherwise);
const typicalRows = (item) => item.typical.filter((row) => row >= 0).map((row) => samples[row]);

function describe(item, heading, ...notes) {
  const dot = element("span", "dot");
  dot.style.setProperty("--place", item.place);
  const support = item.support === null ? "" : ` · support ${percent(item.support)}`;
  const terms = item.terms.split(separator);
  return [
    element("h3", "", dot, heading),
    element("p", "note", rows(item.size) + support),
    element("p", "", element("b", "", terms.slice(0, 3).join(separator)),
      ["", ...terms.slice(3)].join(separator)),
    ...notes.filter(Boolean).map((note) => element("p", "note", note)),
    ...typicalRows(item).map(([id, snippet, label]) => element("blockquote", "",
      element("bdi", "", snippet.length < 200 ? snippet : snippet.replace(/ \S*$/, " …")),
      element("cite", "", label ? `${id} · ${label}` : id))),
  ];
}

function fold(item, isFolded) {
  item.querySelector(":scope > .row > button.fold")?.setAttribute("aria-expanded", !isFolded);
  item.querySelector(":scope > ul")?.toggleAttribute("hidden", isFolded);
}

function setUpTree(article, method) {
  const items = [...article.querySelectorAll(".tree li")];
  const nodeOf = (item) => method.nodes[item.dataset.node];

  function choose(item) {
    const node = nodeOf(item);
    article.querySelector(".node[aria-current]")?.removeAttribute("aria-current");
    item.querySelector(".node").setAttribute("aria-current", "true");
    const lasts = node.last_k > node.k ? `, and lasts to k = ${node.last_k}` : "";
    const leaf = method.clusters.find((c) => c.k === method.shown && method.nodes[c.node] === node);
    article.querySelector(".detail").replaceChildren(...describe(
      node, title(node, node.name),
      `It appears as cluster ${node.cluster} at k = ${node.k}${lasts}.`,
      leaf && leaf.k > node.k && `At k = ${leaf.k} it is cluster ${leaf.cluster}.`,
      node.parent >= 0 && `${percent(node.share)} of it lies in ${method.nodes[node.parent].name}.`,
      node.sources && `Its rows came from ${node.sources}.`,
    ));
  }

  function search(words) {
    const wanted = words.trim().normalize().toLowerCase();
    const matches = items.filter((item) => {
      const text = [nodeOf(item).name, nodeOf(item).terms, ...typicalRows(nodeOf(item)).flat()];
      const isMatch = wanted !== "" && text.join("\n").normalize().toLowerCase().includes(wanted);
      return item.classList.toggle("match", isMatch);
    });
    for (const item of items) {
      item.hidden = wanted !== "" && !item.matches(".match") && !item.querySelector(".match");
      fold(item, false);
    }
    const inMain = matches.filter((item) => nodeOf(item).main).length;
    article.querySelector(".others")?.toggleAttribute("open", matches.length > 0 && inMain === 0);
    article.querySelector(".matches").value =
      wanted && `${inMain} in the tree, ${matches.length - inMain} among the other clusters`;
    if (matches.length) choose(matches[0]);
  }

  article.querySelector(".tree").addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.matches(".fold")) fold(button.closest("li"), button.ariaExpanded === "true");
    else if (button) choose(button.closest("li"));
  });
  article.querySelector(".search").addEventListener("input", ({ target }) => search(target.value));
  for (const [name, isFolded] of [[".fold-all", true], [".unfold-all", false]]) {
    article.querySelector(name).addEventListener("click", () =>
      items.forEach((item) => fold(item, isFolded)));
  }
  choose(items[0]);
}

function setUp(article, method) {
  const level = article.querySelector(".level");
  const cards = article.querySelector(".cards");
  const showCards = () => cards.replaceChildren(...method.clusters
    .filter((cluster) => cluster.k === Number(level.value))
    .map((cluster) => {
      const own = method.of_clusters.map((name) => `${name.replace("_", " ")} ${cluster[name]}`);
      const card = element("div", "card",
        ...describe(cluster, title(cluster, `Cluster ${cluster.cluster}`), own.join(" · ")));
      card.tabIndex = -1;
      return card;
    }));
  level.addEventListener("change", showCards);
  showCards();
  setUpTree(article, method);
  drawCharts(article, method);
  if (method.blocks) drawBlocks(article.querySelector(".blocks"), method, separator);
  if (!method.flows.links.length) return;
  drawFlow(article.querySelector(".flow"), method, separator, ({ k, cluster }) => {
    level.value = k;
    showCards();
    cards.children[cluster].focus();
  });
}

const articles = [...document.querySelectorAll("article")];
const tabs = [...document.querySelectorAll("nav button")];
const drawn = new Set();

function showMethod(number) {
  articles.forEach((article, i) => { article.hidden = i !== number; });
  tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", i === number));
  if (drawn.has(number)) return;
  drawn.add(number);
  setUp(articles[number], methods[number]);  // Only now, since a hidden plot has no width.
}

tabs.forEach((tab, number) => tab.addEventListener("click", () => showMethod(number)));
showMethod(0);
if (methods.length > 1) drawComparison(document.querySelector(".comparison"), methods);
