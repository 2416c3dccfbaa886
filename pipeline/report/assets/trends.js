// The themes' shares by period or by group, with their intervals. The id -1 is for the rows with no theme.
// The styles are attributes, so a saved chart keeps them.

const NOTABLE = 9; // the trends that are drawn without being chosen
const ACCENT = "#17639b";
const seriesOf = (id) => (id === "-1" ? report.trends?.unassigned : report.trends?.series?.[id]);
const hasTrend = (id) => Boolean(seriesOf(id));

function drawTrend(id) {
  const { labels, totals, is_ordered: isOrdered } = report.trends;
  const { count, low, high, change } = seriesOf(id);
  const top = Math.max(...high);
  const x = (i) => 42 + (208 * (i + 0.5)) / labels.length;
  const y = (share) => 96 - (86 * share) / top;
  const shares = count.map((n, i) => n / totals[i]);
  const peak = Math.max(...shares);
  const points = (values) => values.map((value, i) => `${x(i)},${y(value)}`);
  const text = (words, at, height, anchor) => shape("text", { x: at, y: height, "text-anchor": anchor }, words);
  const line = { fill: "none", stroke: ACCENT, "stroke-width": 1.5 };
  const spread = isOrdered
    ? [shape("polygon", { fill: ACCENT, opacity: 0.16, points: [...points(high), ...points(low).reverse()].join(" ") }),
      shape("polyline", { ...line, points: points(shares).join(" ") })]
    : labels.map((_, i) => shape("path", { ...line, d: `M${x(i)} ${y(low[i])}V${y(high[i])}` }));
  const r = Math.max(0.7, Math.min(2, 80 / labels.length)); // Many periods get smaller marks.
  const d = 2.5 * r;
  const marks = shares.map((share, i) => shape(
    "path",
    {
      ...(change[i] ? { class: "changed", fill: "#c0392b", d: `M${x(i)} ${y(share) - d}l${d} ${d} ${-d} ${d} ${-d} ${-d}z` }
        : { fill: ACCENT, d: `M${x(i) - r} ${y(share) - r}h${2 * r}v${2 * r}h${-2 * r}z` }),
      stroke: "#000", "stroke-opacity": 0, "stroke-width": 8, // This makes a mark easier to point at.
    },
    shape("title", {}, `${labels[i]}: ${percent(share, 1)}, ${rows(count[i])} ${change[i]}`),
  ));
  const few = labels.length <= 4;
  const ticks = few ? labels.map((label, i) => text(label.slice(0, 40 / labels.length), x(i), 110, "middle"))
    : [text(labels[0].slice(0, 18), 42, 110, "start"), text(labels.at(-1).slice(0, 18), 250, 110, "end")];
  const frame = { class: "trend", viewBox: "0 0 254 116", role: "img", "aria-label": `Share by ${report.trends.title}` };
  return shape("svg", { ...frame, fill: "#5b6675", "font-family": "sans-serif", "font-size": 10 },
    shape("path", { d: "M42 10V96H250", fill: "none", stroke: "#c9d0d8" }),
    shape("path", { d: `M40 ${y(peak)}H250`, stroke: "#c9d0d8", "stroke-dasharray": "2 3" }),
    peak ? text(percent(peak, 1), 38, Math.min(88, y(peak) + 3), "end") : "", text("0", 38, 99, "end"),
    ...spread, ...marks, ...ticks);
}

function trendFigure(method, id) {
  const chart = drawTrend(id);
  const link = id === "-1" ? element("span", "", "(no theme)") : linkTo(method, id);
  chart.addEventListener("click", () => link.click());
  const save = button("Save as SVG", () => savePicture(fileName(method, `trend-${id}`), chart, link.textContent));
  const figure = element("figure", "", element("figcaption", "", link), chart, element("div", "tools", save));
  figure.dataset.trend = id;
  return figure;
}

function listTrends(box, method) {
  const { title, notes, notable, changed, unassigned, is_ordered: isOrdered } = report.trends;
  const { children } = method.outline;
  const groups = children[""].filter((id) => id in children).slice(0, NOTABLE);
  const grid = (ids) => element("div", "trends roving", ...ids.map((id) => trendFigure(method, id)));
  const about = `, with a 95% interval. The dotted line is the highest share. A red diamond marks one that differs from
    ${isOrdered ? "all before it" : "the others"} by more than chance, which is so for ${counted(changed, "theme")}.
    The largest changes come first. ${notes.join(" ")}`;
  box.replaceChildren(
    element("p", "note", "Each theme's share of the rows by ", bdi(title), about),
    element("div", "tools", button("Save as CSV", () => saveTable(fileName(method, "trends"), trendLines(method)))),
    element("div", "trends chosen-trend"),
    grid([...notable.slice(0, NOTABLE), ...(unassigned ? ["-1"] : [])]),
    ...(groups.length ? [element("h4", "", "The groups"), grid(groups)] : []),
  );
  all(".roving", box).forEach((list) => makeOneTabStop(list));
}

// The chosen theme's trend is drawn first, unless it is among the others.
function showChosenTrend(within, method, id) {
  const slot = within.querySelector(".chosen-trend");
  const isListed = all(".roving [data-trend]", within).some((figure) => figure.dataset.trend === id);
  slot?.replaceChildren(...(hasTrend(id) && !isListed ? [trendFigure(method, id)] : []));
}
