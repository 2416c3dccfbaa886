// Saving a table or a picture, under a name and a title that say what it is.

const fileName = (method, what) =>
  [report.stem, report.methods.length > 1 && method?.name, what].filter(Boolean).join("-");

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

function savePicture(name, picture, subject = report.title) {
  const copy = picture.cloneNode(true);
  const { x, y, width, height } = picture.viewBox.baseVal;
  const title = `${picture.getAttribute("aria-label")}: ${subject}`;
  for (const link of all("a", copy)) link.replaceWith(shape("g", {}, ...link.childNodes));
  copy.prepend(shape("title", {}, title), shape("text", { x, y: y - 12, "font-size": Math.min(16, width / 24) }, title));
  copy.removeAttribute("class");
  copy.setAttribute("viewBox", `${x} ${y - 32} ${width} ${height + 32}`);
  save(`${name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(copy));
}

// The ids and the levels are those of `narrows export --what themes`.
function themeLines({ outline: { items, children, rows: total } }) {
  const below = (parent, level) => (children[parent] ?? []).flatMap((id) => {
    const { name, size, support, terms, distinctness, description, example } = items[id];
    const line = [Number(id), parent ? Number(parent) : null, level, name, size, size / total, support, terms.join(", ")];
    return [[...line, distinctness, description, example], ...below(id, level + 1)];
  });
  const header = ["theme", "parent", "level", "name", "size", "share", "support", "terms", "distinctness", "description", "example"];
  return [header, ...below("", 1)];
}

function outlierLines() {
  const lines = all(".outliers li").map((item) => {
    const [id, date, text] = [".id", ".date", ".text"].map((part) => item.querySelector(part).textContent);
    const link = item.querySelector("a");
    return [id, date, Number(link?.dataset.theme ?? -1), link?.textContent, text];
  });
  return [["id", "date", "theme", "name", "start_of_text"], ...lines];
}

function trendLines({ outline: { items, children } }) {
  const { title, labels, totals, series, unassigned } = report.trends;
  const themes = Object.entries(series).filter(([id]) => !(id in children)).map(([id, counts]) => [Number(id), items[id].name, counts]);
  if (unassigned) themes.push([-1, "(no theme)", unassigned]);
  const lines = themes.flatMap(([id, name, { count, low, high, change }]) => labels.map((label, i) =>
    [id, name, label, count[i], totals[i], count[i] / totals[i], low[i], high[i], change[i]]));
  return [["theme", "name", title, "count", "total", "share", "low", "high", "change"], ...lines];
}

function setUpDownloads(within, method) {
  for (const control of all("[data-save]", within)) {
    const what = control.dataset.save;
    const linesOf = { themes: themeLines, outliers: outlierLines }[what];
    control.onclick = () => (linesOf
      ? saveTable(fileName(method, what), linesOf(method))
      : savePicture(fileName(method, what), within.querySelector(`svg.${what}`)));
  }
}
