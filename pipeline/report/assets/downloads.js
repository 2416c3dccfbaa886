// Saving a table or a picture, under a name and a title that say what it is.

const fileName = (method, what) =>
  [report.title.split(".")[0], report.methods.length > 1 && method?.name, what].filter(Boolean).join("-");

function save(name, type, content) {
  const link = element("a", "");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function saveTable(name, lines) {
  // A spreadsheet would run text that starts like a formula. The byte order mark is for Excel.
  const quoted = (text) => `"${text.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
  const cells = (line) => line.map((value) => (typeof value === "string" ? quoted(value) : value)).join(",");
  save(`${name}.csv`, "text/csv", `\ufeff${lines.map(cells).join("\n")}\n`);
}

function savePicture(name, picture) {
  const copy = picture.cloneNode(true);
  const { x, y, width, height } = picture.viewBox.baseVal;
  const title = `${picture.getAttribute("aria-label")}: ${report.title}`;
  for (const link of all("a", copy)) link.replaceWith(shape("g", {}, ...link.childNodes));
  copy.prepend(shape("title", {}, title), shape("text", { x, y: y - 12, "font-size": 16 }, title));
  copy.setAttribute("viewBox", `${x} ${y - 32} ${width} ${height + 32}`);
  save(`${name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(copy));
}

function themeLines({ outline: { items, children, rows: total } }) {
  const below = (parent) => (children[parent] ?? []).flatMap((id) => {
    const { label, name, size, support, terms, distinctness, description, example } = items[id];
    const line = [label, items[parent]?.label, name, size, size / total, support, terms.join(", ")];
    return [[...line, distinctness, description, example], ...below(id)];
  });
  return [["theme", "parent", "name", "size", "share", "support", "terms", "distinctness", "description", "example"], ...below("")];
}

function trendLines({ outline: { items } }) {
  const { title, labels, totals, series, unassigned } = report.trends;
  const themes = Object.entries(series).map(([id, counts]) => [id, items[id].name, counts]);
  if (unassigned) themes.push([-1, "(no theme)", unassigned]);
  const lines = themes.flatMap(([id, name, { count, low, high, change }]) => labels.map((label, i) =>
    [id, name, label, count[i], totals[i], count[i] / totals[i], low[i], high[i], change[i]]));
  return [["theme", "name", title, "count", "total", "share", "low", "high", "change"], ...lines];
}

function setUpDownloads(article, method) {
  for (const button of all("[data-save]", article)) {
    const what = button.dataset.save;
    const linesOf = { themes: themeLines, trends: trendLines }[what];
    button.addEventListener("click", () => (linesOf
      ? saveTable(fileName(method, what), linesOf(method))
      : savePicture(fileName(method, what), article.querySelector(`svg.${what}`))));
  }
}
