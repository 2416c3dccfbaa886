// Setting the explorer up, and keeping it in step with the address and with the store.

const POLL = 4000; // milliseconds between two looks for changes that others have made
let described = null;

async function loadTree() {
  const pane = byId("themes-view");
  const unfolded = new Set(all(".tree [aria-expanded=true] + a", pane).map((link) => link.dataset.theme));
  const { html, ...data } = await ask("tree");
  Object.assign(report, data, { samples: {}, trends: null });
  findThemes = chosenPoints = described = null;
  map.names = [];
  document.title = `Themes in ${report.title}`;
  byId("title").textContent = report.title;
  byId("headline").textContent = report.headline;
  if (!report.is_read_only) byId("undo").disabled = !report.undoes;
  pane.innerHTML = html; // The server's template has escaped it.
  setUpTree(pane);
  for (const link of all(".tree a", pane)) if (unfolded.has(link.dataset.theme)) fold(link.closest("li"), false);
  Object.assign(byId("add"), { hidden: report.is_read_only, onclick: askToAdd });
  setUpDownloads(pane, method());
  listColumns();
}

// Show any change that was made elsewhere.
async function followStore() {
  if (report.isEditing || report.isFollowing || document.hidden) return;
  report.isFollowing = true;
  try {
    const stamp = await ask("stamp");
    if (stamp === report.stamp || report.isEditing) return;
    const known = report.log.at(-1).revision;
    ticked.clear(); // Those rows may be gone.
    await loadTree();
    const changes = report.log.filter(({ revision }) => revision > known).map(({ change }) => change);
    tell(`Changed meanwhile: ${changes.slice(-3).join(" ") || "the store's rows or revisions."}`, { isWarning: true });
    show();
  } catch (error) {
    handleError(error);
  } finally {
    report.isFollowing = false;
  }
}

function showChosen() {
  const id = chosenTheme();
  const item = method().outline.items[id];
  if (described !== id) {
    const unplaced = element("p", "note", "These rows have no word that places them, or were in a theme that was dropped.");
    byId("chosen").replaceChildren(element("div", "", ...(item ? [...describe(method(), item), editButtons(id)] : id ? [unplaced] : [])));
    document.querySelector("main").scrollTop = 0;
    described = id;
  }
  byId("chosen").querySelector(".trend")?.remove();
  if (hasTrend(id)) byId("chosen").append(drawTrend(id));
  showChosenTrend(byId("trends-view"), method(), id);
  markChosen(document, id);
}

async function showTrends() {
  const column = wanted().get("by") || report.by;
  const list = byId("trends-view").querySelector(".trend-list");
  const before = report.trends;
  byId("by").value = column ?? "";
  try {
    report.trends = await askFor("trends", "trends", { filter: currentFilter(), column });
    if (report.trends === before) return;
    listTrends(list, method());
  } catch (error) {
    if (error instanceof Conflict || error instanceof Superseded) throw error;
    report.trends = null;
    list.replaceChildren(element("p", "note", error.message));
  }
  showSparklines();
  showChosen();
}

async function show() {
  const view = shownView();
  document.body.dataset.shown = view;
  for (const tab of all("#tabs button")) tab.ariaPressed = tab.dataset.view === view;
  for (const section of all("main > [id$=-view]")) section.hidden = section.id !== `${view}-view`;
  if (report.isMistaken) tell("");
  showFilters();
  showChosen();
  const parts = [countThemes(), { rows: showRows, map: showMap, log: showLog }[view]?.()];
  await Promise.all(parts.map((part) => part?.catch(handleError)));
  await showTrends().catch(handleError); // It is the slowest, and would hold the others up.
}

function followLink(event) {
  const link = event.target.closest("a[data-theme]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  tell("");
  if (link.closest("#themes-view")) chosenPoints = null;
  go(addressWith({ theme: link.dataset.theme, ...(shownView() === "themes" && { view: "rows" }) }));
  if (isNarrow()) scrollTo(0, 0);
  else document.querySelector(".tree [aria-current]")?.scrollIntoView({ block: "nearest" });
}

async function start() {
  await loadTree();
  setUpFilters();
  setUpEdits();
  setDragMode("pan");
  for (const control of all("[data-drag]")) control.addEventListener("click", () => setDragMode(control.dataset.drag));
  for (const tab of all("#tabs button")) tab.addEventListener("click", () => go(addressWith({ view: tab.dataset.view, page: wanted().get("page") })));
  document.addEventListener("click", followLink);
  document.addEventListener("keydown", moveByKey);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, select, dialog")) return;
    event.preventDefault();
    byId("query").focus();
  });
  document.addEventListener("visibilitychange", followStore);
  window.addEventListener("popstate", () => {
    document.activeElement.closest("input")?.blur(); // A box that has the focus is not filled in.
    chosenPoints = null;
    show();
  });
  narrowScreen.addEventListener("change", show);
  setInterval(followStore, POLL);
  const shown = show();
  document.querySelector(".tree [aria-current]")?.scrollIntoView({ block: "nearest" });
  await shown;
  await loadWords(); // The first search then need not wait for them.
}

start().catch(handleError);
