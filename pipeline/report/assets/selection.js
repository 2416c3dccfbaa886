// The report's chosen theme and its search. The address holds the theme, and every part of the page shows it.

const MOST_LISTED = 100; // A first letter matches nearly every theme, and they take long to lay out.
const BEST_LISTED = 5;
const detail = document.querySelector(".detail");

function example(row) {
  const [id, snippet, ...more] = report.samples[row];
  return element("blockquote", "",
    bdi(snippet.length < 200 ? snippet : snippet.replace(/ \S*$/, " …")),
    element("cite", "", [id, ...more].filter(Boolean).join(" · ")));
}

function listLevel(article, method) {
  const ids = method.outline.levels[article.querySelector(".level").value];
  const list = article.querySelector(".at-level");
  list.replaceChildren(...ids.map((id) => element("li", "", linkTo(method, id))));
  makeOneTabStop(list);
}

// On a narrow screen the details are a sheet over the page, which opens only if `isOpened`.
function showSelection(article, method, id, isOpened) {
  const item = Object.hasOwn(method.outline.items, id) ? method.outline.items[id] : null;
  const menu = article.querySelector(".level");
  const k = Object.keys(method.outline.levels).findLast((own) => method.outline.levels[own].includes(id));
  if (menu && k && !method.outline.levels[menu.value].includes(id)) {
    menu.value = k;
    listLevel(article, method);
  }
  showChosenTrend(article, method, item?.id);
  markChosen(article, item?.id);
  const content = item
    ? [...describe(method, item), hasTrend(id) ? drawTrend(id) : "", ...item.typical.map(example)]
    : [element("p", "note", "Choose a theme to read about it.")];
  detail.lastElementChild.replaceChildren(...content);
  detail.classList.toggle("open", Boolean(item) && isOpened);
  detail.scrollTop = 0;
}

// Paper shows what the screen does, and this line says what that leaves out.
function noteLeftOut(article) {
  const themes = all(".tree li", article);
  const unseen = themes.filter((node) => node.closest("li[hidden], .folded")).length;
  const query = article.querySelector(".search").value.trim();
  const why = query ? `are left out by the search for “${query}”` : "are folded away, and “Unfold all” shows them";
  article.querySelector(".left-out").textContent = unseen ? `${unseen} of ${themes.length} themes and groups ${why}.` : "";
}

function setUpSearch(article, method) {
  const tree = article.querySelector(".tree");
  const inTree = new Set(all("a", tree).map((link) => link.dataset.theme));
  const find = themeFinder(method);

  function search(query) {
    const { ranked, missing } = find(query);
    const own = ranked.filter((id) => inTree.has(id));
    const listed = query.trim() ? new Set(own.slice(0, MOST_LISTED)) : null;
    narrowTree(tree, listed);
    for (const tile of all(".map a", article)) tile.classList.toggle("faded", listed?.has(tile.dataset.theme) === false);
    const count = own.length > MOST_LISTED ? `The best ${MOST_LISTED} of ${own.length}` : own.length;
    const elsewhere = ranked.length > own.length ? `, ${ranked.length - own.length} at other k` : "";
    const found = [`${missing ? "No theme is marked by all those words. " : ""}${count} in the tree${elsewhere}. Best first: `,
      ...linksTo(method, ranked.slice(0, BEST_LISTED))];
    article.querySelector(".matches").replaceChildren(...(!listed ? [] : ranked.length ? found : ["No theme matches."]));
    if (listed) choose(ranked[0], false);
  }

  const box = article.querySelector(".search");
  box.addEventListener("input", () => search(box.value));
  box.addEventListener("keydown", ({ key }) => key === "Enter" && tree.querySelector("[aria-current]")?.click());
}
