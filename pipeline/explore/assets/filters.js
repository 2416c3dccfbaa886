// The search and the filters, and the tree as they leave it.

const TYPING_PAUSE = 200; // milliseconds
const BEST_THEMES = 5;
const SPARK_BARS = 12;
let findThemes = null;

const option = (value, text = value) => Object.assign(element("option", "", text), { value });

function chip(text, remove) {
  const made = button("", remove);
  made.append(bdi(text), " ×");
  made.ariaLabel = `Remove the filter ${text}`;
  return made;
}

function clearFilters() {
  chosenPoints = null;
  go(new URLSearchParams({ theme: chosenTheme(), view: shownView() }));
}

function showFilters() {
  const filter = currentFilter();
  for (const name of ["query", "kind", "since", "until"]) {
    if (byId(name) !== document.activeElement) byId(name).value = filter[name];
  }
  const chips = filter.values.map(([column, value]) => chip(`${column}: ${value || "(blank)"}`, () => {
    const address = addressWith({});
    address.delete(COLUMN + column, value);
    go(address);
  }));
  if (chosenPoints) chips.push(chip(`${counted(chosenPoints.length, "point")} on the map`, () => choosePoints(null)));
  if (isFiltered()) chips.push(button("Clear filters", clearFilters));
  byId("chips").replaceChildren(...chips);
}

// With a filter, a share is of the rows that pass it, and a theme that has none is left out.
function showCounts({ sizes, total, note }, ranked) {
  const pane = byId("themes-view");
  const { children } = method().outline;
  const sizeOf = (id) => (id ? leavesBelow(children, id).reduce((sum, leaf) => sum + (sizes[leaf] ?? 0), 0) : total);
  for (const link of all(".row a", pane)) {
    const size = sizeOf(link.dataset.theme);
    link.querySelector(".share").textContent = percent(size / (total || 1), 1);
    link.querySelector(".size").textContent = size.toLocaleString("en");
  }
  const { query } = currentFilter();
  const leaves = leavesBelow(children, "").filter((id) => sizes[id]).sort((a, b) => sizes[b] - sizes[a]);
  const tree = pane.querySelector(".tree");
  const kept = new Set([...leaves, ...ranked]);
  const hasFilter = isFiltered();
  for (const node of all("li", tree)) {
    const id = node.querySelector("a").dataset.theme;
    node.hidden = hasFilter && !kept.has(id) && !leavesBelow(children, id).some((leaf) => kept.has(leaf));
  }
  if (query.trim()) for (const id of leaves.slice(0, BEST_THEMES)) reveal(tree.querySelector(`[data-theme="${id}"]`));
  makeOneTabStop(tree, all("a", tree).find((link) => !link.closest("[hidden], .folded")));
  const most = leaves.slice(0, BEST_THEMES).flatMap((id) => [", ", linkTo(method(), id), ` (${sizes[id].toLocaleString("en")})`]).slice(1);
  pane.querySelector(".matches").replaceChildren(...(hasFilter ? [
    `${note} Found ${rows(total)}`, ...(most.length ? [", most in ", ...most] : []), ".",
    ...(ranked.length ? [element("br", ""), "Themes about it: ", ...linksTo(method(), ranked), "."] : []),
  ] : []));
  markChosen(document, chosenTheme());
}

async function loadWords() {
  method().words = await askFor("words", "words", {});
  findThemes ??= themeFinder(method());
}

async function countThemes() {
  const filter = currentFilter();
  const counts = await askFor("counts", "counts", { filter });
  showCounts(counts, findThemes && filter.query.trim() ? findThemes(filter.query).ranked.slice(0, BEST_THEMES) : []);
  if (!findThemes && filter.query.trim()) loadWords().then(countThemes).catch(handleError);
}

function sparkline(id) {
  const { totals } = report.trends;
  const step = Math.ceil(totals.length / SPARK_BARS);
  const sum = (values, first) => values.slice(first, first + step).reduce((a, b) => a + b);
  const firsts = totals.map((_, place) => place).filter((place) => place % step === 0);
  const shares = firsts.map((first) => sum(seriesOf(id).count, first) / sum(totals, first));
  const peak = Math.max(...shares) || 1;
  const d = shares.map((share, bar) => `M${bar + 0.5} 1v${-Math.max(0.06, share / peak)}`).join("");
  return shape("svg", { class: "spark", viewBox: `0 0 ${Math.max(6, shares.length)} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    shape("path", { d, stroke: "#7fa8c9", "stroke-width": 0.75 }));
}

function showSparklines() {
  for (const old of all(".spark")) old.remove();
  for (const link of report.trends?.is_ordered && report.trends.totals.length > 1 ? all(".tree a") : []) {
    if (hasTrend(link.dataset.theme)) link.querySelector(".words").after(sparkline(link.dataset.theme));
  }
}

function listColumns() {
  byId("column").replaceChildren(option("", "Filter by a column"), ...[...report.columns, "id"].map((name) => option(name)));
  byId("value").hidden = true;
  byId("by").replaceChildren(option("", report.dates.length ? "date" : report.has_inputs ? "input" : "Choose a column"), ...report.columns.map((name) => option(name)));
  byId("dates").hidden = !report.dates.length;
  [byId("since").placeholder, byId("until").placeholder] = report.dates;
}

async function suggestValues() {
  const values = await askFor("values", "values", { column: byId("column").value, text: byId("value").value });
  byId("values").replaceChildren(...values.map(([value, count]) => option(value, rows(count))));
}

function addValue() {
  const address = addressWith({});
  const pair = [COLUMN + byId("column").value, byId("value").value];
  if (!address.has(...pair)) address.append(...pair);
  byId("value").value = "";
  go(address);
}

function setUpFilters() {
  let typing;
  byId("query").addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    const search = () => go(addressWith({ query: target.value, order: "", theme: "" }), { isStep: !wanted().has("query") });
    typing = setTimeout(search, TYPING_PAUSE);
  });
  for (const name of ["kind", "since", "until", "order", "by"]) {
    byId(name).addEventListener("change", ({ target }) => go(addressWith({ [name]: target.value.trim() })));
  }
  byId("column").addEventListener("change", ({ target }) => {
    byId("value").hidden = !target.value;
    if (target.value) suggestValues().catch(handleError);
  });
  byId("value").addEventListener("keydown", ({ key }) => key === "Enter" && addValue());
  byId("value").addEventListener("input", ({ inputType }) => {
    const isPicked = !inputType || inputType === "insertReplacementText"; // from the list
    if (isPicked) addValue();
    else suggestValues().catch(handleError);
  });
  byId("more-filters").addEventListener("click", ({ target }) => { target.ariaExpanded = target.ariaExpanded !== "true"; });
}
