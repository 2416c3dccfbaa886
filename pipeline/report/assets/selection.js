// The one chosen theme. The address holds it, and every part of the page shows it.

const detail = document.querySelector(".detail");

function example(row) {
  const [id, snippet, label] = report.samples[row];
  return element("blockquote", "",
    element("bdi", "", snippet.length < 200 ? snippet : snippet.replace(/ \S*$/, " …")),
    element("cite", "", label ? `${id} · ${label}` : id));
}

function graded(title, value, [word, isLow]) {
  return value === null ? [] : [" · ", element("span", isLow ? "weak" : "", `${title} ${percent(value)}, ${word}`)];
}

function describe(method, item) {
  const { children, rows: total } = method.outline;
  const parent = Object.keys(children).find((id) => children[id].includes(item.id));
  const size = `${percent(item.size / total, 1)} · ${rows(item.size)} · ${item.label}`;
  return [
    element("h3", "", element("bdi", "", item.name)),
    element("p", "note", size,
      ...graded("support", item.support, item.support_grade),
      ...graded("distinctness", item.distinctness, item.distinctness_grade)),
    item.description ? element("p", "", element("bdi", "", item.description)) : "",
    item.example ? element("p", "example", "For example: ", element("q", "", element("bdi", "", item.example))) : "",
    element("p", "", element("bdi", "", item.terms.join(", "))),
    ...item.notes.map((note) => element("p", "note", note)),
    parent ? element("p", "note", "Part of ", linkTo(method, parent)) : "",
    parent === undefined ? element("p", "note", "This one is not in the tree.") : "",
    report.trends?.series?.[item.id] ? drawTrend(item.id) : "",
    ...item.typical.map(example),
  ];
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
  for (const link of all("[aria-current]")) link.removeAttribute("aria-current");
  for (const link of item ? all(`[data-theme="${id}"]`, article) : []) link.setAttribute("aria-current", "true");
  reveal(article.querySelector(".tree [aria-current]"));
  const content = item ? describe(method, item) : [element("p", "note", "Choose a theme to read about it.")];
  detail.lastElementChild.replaceChildren(...content);
  detail.classList.toggle("open", Boolean(item) && isOpened);
}
