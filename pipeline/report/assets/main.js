// Setting the page up, and keeping it in step with the address.

const articles = all("article");
const tabs = all("nav.methods button");
const ready = new Set();
let current = 0;

const addressOf = (method, id) => `#${new URLSearchParams({ method: method.name, ...(id && { theme: id }) })}`;

function setUp(article, method) {
  setUpTree(article);
  setUpSearch(article, method);
  setUpDownloads(article, method);
  all(".outliers", article).forEach((list) => makeOneTabStop(list));
  all(".trend-list", article).forEach((box) => listTrends(box, method));
  for (const event of ["click", "input", "keyup"]) article.addEventListener(event, () => noteLeftOut(article));
  article.querySelector(".level")?.addEventListener("change", () => listLevel(article, method));
  if (article.querySelector(".level")) listLevel(article, method);
  drawCharts(article, method);
  if (method.blocks) drawBlocks(article.querySelector(".blocks"), method);
}

function followAddress(isOpened, fallback) {
  const wanted = new URLSearchParams(location.hash.slice(1));
  current = Math.max(0, report.methods.findIndex(({ name }) => name === wanted.get("method")));
  const [article, method] = [articles[current], report.methods[current]];
  articles.forEach((own) => { own.hidden = own !== article; });
  tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", i === current));
  if (!ready.has(article)) setUp(article, method);  // Only now, since a hidden plot has no width.
  ready.add(article);
  const id = wanted.get("theme") ?? (fallback && method.outline.children[""][0]);
  showSelection(article, method, id, isOpened && wanted.has("theme"));
  noteLeftOut(article);
}

function openAddress() {
  followAddress(true, true);
  const chosen = articles[current].querySelector(".tree [aria-current], .at-level [aria-current]");
  if (location.hash.includes("theme=")) chosen?.scrollIntoView({ block: "nearest" });
}

// This replaces the address, so that typing or an arrow key adds no step to the browser's history.
function choose(id, isOpened) {
  history.replaceState(null, "", addressOf(report.methods[current], id));
  followAddress(isOpened, false);
}

document.body.classList.remove("scriptless");
document.addEventListener("keydown", moveByKey);
document.addEventListener("keydown", ({ key }) => key === "Escape" && detail.classList.remove("open"));
detail.querySelector(".close").addEventListener("click", () => detail.classList.remove("open"));
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.closest("nav.sections")) {
    event.preventDefault();  // The address keeps the chosen theme.
    const section = document.querySelector(link.hash);
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  } else if (link?.dataset.theme) {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const { top } = link.getBoundingClientRect();
    history.pushState(null, "", addressOf(report.methods[current], link.dataset.theme));
    followAddress(true, true);
    if (!link.isConnected) return;
    scrollBy(0, link.getBoundingClientRect().top - top);  // The tree above it may have unfolded.
    link.scrollIntoView({ block: "nearest" });  // On a phone, this keeps it above the details.
  }
});
tabs.forEach((tab, i) => tab.addEventListener("click", () => { location.hash = addressOf(report.methods[i]); }));
window.addEventListener("hashchange", openAddress);
openAddress();
if (document.querySelector(".comparison")) drawComparison(document.querySelector(".comparison"), report.methods);
