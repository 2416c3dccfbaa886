// The charts of the diagnostics, as plain SVG. Their styles are attributes, so a saved chart keeps them.

const COLOURS = [
  "#17639b", "#d9822b", "#3d9970", "#8e6bbf", "#c0504d", "#6b7785", "#2bb3c0", "#b5a400", "#e377c2", "#8c564b",
];
const AGREEMENTS = {
  agreement: "between restarts (ARI)",
  ami: "AMI with labels",
  ari: "ARI with labels",
  accuracy: "accuracy",
  group_ami: "AMI with groups",
};
const FONT_SIZE = 12;
const FONT_FAMILY = "system-ui, sans-serif";
const LINE_HEIGHT = 16;
const CHART_HEIGHT = 270;
const MOST_DOUBLINGS = 4; // The heat map's colours stop at 16 times the expected count, and at 1/16.

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT_SIZE}px ${FONT_FAMILY}`;
const widest = (texts) => Math.max(...texts.map((text) => ruler.measureText(text).width));

function numeral(value, digits) {
  const isTiny = value !== 0 && Math.abs(value) < 1e-5;
  return value.toLocaleString("en", { maximumSignificantDigits: digits, notation: isTiny ? "scientific" : "standard" });
}

const caption = (words, x, y, anchor) =>
  shape("text", { x, y, "text-anchor": anchor, "dominant-baseline": "central" }, words);

function uprightCaption(words, x, y, anchor) {
  const text = caption(words, x, y, anchor);
  text.setAttribute("transform", `rotate(-90 ${x} ${y})`);
  return text;
}

// The view box lets a chart shrink to fit on paper.
function showChart(box, parts, { width, height, title, method }) {
  const picture = shape("svg", {
    class: "chart", width, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title,
    "font-family": FONT_FAMILY, "font-size": FONT_SIZE, fill: "#1c2430",
  }, ...parts);
  const name = fileName(method, title.toLowerCase().replace(/\W+/g, "-"));
  const saver = button("Save as SVG", () => savePicture(name, picture));
  box.replaceChildren(element("div", "tools", element("span", "note", title), saver), element("div", "scroll", picture));
}

// White is as expected, red is more and blue is less.
function heatColour(doublings) {
  const strongest = doublings > 0 ? [178, 24, 43] : [91, 141, 184];
  const strength = Math.min(1, Math.abs(doublings) / MOST_DOUBLINGS);
  return `rgb(${strongest.map((channel) => Math.round(255 + strength * (channel - 255)))})`;
}

function heatLegend() {
  return ["1/16", "1/4", "1", "4", "16 times"].flatMap((ratio, i) => [
    shape("rect", { x: 52 * i + 1, y: 2, width: 12, height: 12, fill: heatColour(2 * i - MOST_DOUBLINGS), stroke: "#c9d0d8" }),
    caption(ratio, 52 * i + 17, 8, "start"),
  ]);
}

function drawBlocks(box, method) {
  const { count, expected, names, numbers } = method.blocks;
  const { items, levels } = method.outline;
  const rowNames = levels[method.shown].slice(0, count.length).map((id) => items[id].name.slice(0, 32));
  const termsShown = names.length > 30 ? 1 : 2;
  const columnNames = names.map((name) => name.split(", ").slice(0, termsShown).join(", ").slice(0, 32));
  const left = widest(rowNames) + 8;
  const top = 24;
  const cellHeight = 20;
  const cellWidth = Math.max(FONT_SIZE, (box.clientWidth - left) / names.length); // Many columns scroll.
  const bottom = top + cellHeight * count.length;
  const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

  function cell(row, column) {
    const observed = count[row][column];
    const byChance = expected[row][column];
    const pair = `${rowNames[row]} with ${names[column]} (no. ${numbers[column]})`;
    return shape("rect", {
      x: left + cellWidth * column, y: top + cellHeight * row, width: cellWidth - 1, height: cellHeight - 1,
      fill: heatColour(Math.log2((observed + 1) / (byChance + 1))),
    }, shape("title", {}, `${pair}\n${wholeNumbers.format(observed)}, against ${wholeNumbers.format(byChance)} expected`));
  }

  const cellRows = rowNames.map((name, row) => shape("g", { class: "trace" },
    caption(name, left - 6, top + cellHeight * (row + 0.5), "end"),
    ...names.map((_, column) => cell(row, column))));
  const columnCaptions = columnNames.map((name, column) =>
    uprightCaption(name, left + cellWidth * (column + 0.5), bottom + 6, "end"));
  box.classList.toggle("many", cellWidth === FONT_SIZE);
  showChart(box, [...heatLegend(), ...cellRows, ...columnCaptions], {
    width: left + cellWidth * names.length,
    height: bottom + widest(columnNames) + 10,
    title: "Observed against expected",
    method,
  });
}

// Return the range that an axis needs for some values, and ticks at multiples of 1, 2 or 5.
function axisFor(values, smallestStep = 0) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  const isFlat = most - least <= 1e-9 * Math.abs(most); // Rounding errors are not worth an axis.
  const margin = isFlat ? Math.abs(most) / 10 || 1 : (most - least) / 16;
  const low = least - margin;
  const high = most + margin;
  const roughStep = Math.max(smallestStep, (high - low) / 7);
  const power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= roughStep);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
  return { low, high, ticks };
}

// Return the names of the traces, in as many lines as they need, and the height of those.
function drawLegend(traces, width) {
  const parts = [];
  let x = 0;
  let y = LINE_HEIGHT / 2;
  for (const { name, colour } of traces.filter((trace) => trace.name)) {
    const entryWidth = 30 + widest([name]);
    if (x > 0 && x + entryWidth > width) {
      x = 0;
      y += LINE_HEIGHT;
    }
    parts.push(shape("path", { d: `M${x} ${y}h14`, stroke: colour, "stroke-width": 3 }), caption(name, x + 18, y, "start"));
    x += entryWidth;
  }
  return { parts, height: parts.length ? y + LINE_HEIGHT : LINE_HEIGHT / 2 };
}

// `across` and `up` turn a point's x and y into its place in the picture.
function drawTrace({ name, colour, points, isScatter }, across, up) {
  const corners = points.map(({ x, y }) => `${across(x)},${up(y)}`);
  const line = shape("polyline", { points: corners.join(" "), fill: "none", stroke: colour, "stroke-width": 2 });
  const errorBars = points.filter(({ error }) => error).map(({ x, y, error }) =>
    shape("path", { d: `M${across(x) - 2} ${up(y - error)}h4h-2V${up(y + error)}h-2h4`, fill: "none", stroke: colour }));
  const marks = points.map(({ x, y, error, note }) => {
    const value = numeral(y, 6) + (error ? ` ± ${numeral(error, 2)}` : "");
    const title = [name, `(${numeral(x, 6)}, ${value})`, note].filter(Boolean).join("\n");
    // The unseen stroke makes a mark easier to point at.
    return shape("circle", {
      cx: across(x), cy: up(y), r: 3, fill: colour, "fill-opacity": isScatter ? 0.45 : 1,
      stroke: "#000", "stroke-opacity": 0, "stroke-width": 10,
    }, shape("title", {}, title));
  });
  return shape("g", { class: "trace" }, ...(isScatter ? [] : [line]), ...errorBars, ...marks);
}

// A trace has `points`, each with x, y and perhaps an `error` and a `note`. It may have a `name` and a `colour`.
function drawChart(box, givenTraces, { xTitle, yTitle, isByK, marked, method }) {
  if (!box) return;
  const traces = givenTraces.map((trace, i) => ({
    colour: COLOURS[i % COLOURS.length], ...trace, points: trace.points.filter(({ y }) => Number.isFinite(y)),
  }));
  const points = traces.flatMap((trace) => trace.points);
  if (!points.length) {
    box.closest("figure").hidden = true;
    return;
  }
  const xs = [...new Set(points.map(({ x }) => x))];
  const xAxis = axisFor(marked ? [...xs, marked] : xs, isByK ? 1 : 0);
  const yAxis = axisFor(points.flatMap(({ y, error }) => [y - (error ?? 0), y + (error ?? 0)]));
  const tickText = (tick) => numeral(tick || 0, 12); // -0 would keep its sign.

  const width = Math.max(300, box.clientWidth);
  const legend = drawLegend(traces, width);
  const left = LINE_HEIGHT + widest(yAxis.ticks.map(tickText)) + 12;
  const right = width - 10;
  const top = legend.height;
  const bottom = CHART_HEIGHT - 2.5 * LINE_HEIGHT;
  const across = (x) => left + ((right - left) * (x - xAxis.low)) / (xAxis.high - xAxis.low);
  const up = (y) => bottom - ((bottom - top) * (y - yAxis.low)) / (yAxis.high - yAxis.low);

  const areApart = (a, b) => a === b || Math.abs(across(a) - across(b)) > widest([tickText(a)]) + 4;
  const hasTickAtEachK = isByK && xs.length <= 12 && xs.every((a) => xs.every((b) => areApart(a, b)));
  const gridLine = (d, tick) => shape("path", { d, stroke: tick === 0 ? "#c9d0d8" : "#edf0f3" });
  const parts = [
    ...legend.parts,
    ...(hasTickAtEachK ? xs : xAxis.ticks).flatMap((tick) => [
      gridLine(`M${across(tick)} ${top}V${bottom}`, tick), caption(tickText(tick), across(tick), bottom + 10, "middle"),
    ]),
    ...yAxis.ticks.flatMap((tick) => [
      gridLine(`M${left} ${up(tick)}H${right}`, tick), caption(tickText(tick), left - 5, up(tick), "end"),
    ]),
    caption(xTitle, (left + right) / 2, CHART_HEIGHT - 10, "middle"),
    uprightCaption(yTitle, LINE_HEIGHT / 2, (top + bottom) / 2, "middle"),
  ];
  if (marked) parts.push(shape("path", { d: `M${across(marked)} ${top}V${bottom}`, stroke: "#5b6675", "stroke-dasharray": "2 3" }));
  parts.push(...traces.map((trace) => drawTrace(trace, across, up)));
  const title = box.closest("figure").querySelector("b")?.textContent.replace(/\.$/, "") ?? `Methods: ${yTitle}`;
  showChart(box, parts, { width, height: CHART_HEIGHT, title, method });
}

const pointsOf = (method, score) => method.levels
  .filter((level) => Number.isFinite(level[score]))
  .map((level) => ({ x: level.k, y: level[score], error: level[`${score}_error`] }));

function drawComparison(section, methods) {
  const shared = methods.filter((method) => !method.has_own_score);
  const scores = [["held_out", `held-out, ${shared[0]?.unit}`, shared], ["ami", AGREEMENTS.ami, methods]];
  const charts = [];
  for (const [score, yTitle, able] of scores) {
    const box = section.querySelector(`.plot.${score}`);
    const traces = able.map((method) => ({
      name: method.name, colour: COLOURS[methods.indexOf(method) % COLOURS.length], points: pointsOf(method, score),
    })).filter((trace) => trace.points.length);
    if (traces.filter((trace) => trace.points.length > 1).length < 2) box.parentElement.hidden = true;
    else charts.push({ box, traces, yTitle });
  }
  // A box has its final width only once its empty neighbour is hidden.
  for (const { box, traces, yTitle } of charts) drawChart(box, traces, { xTitle: "k", yTitle, isByK: true });
}

function drawCharts(article, method) {
  const byK = { xTitle: "k, the number of themes", isByK: true, marked: method.recommended, method };
  const chart = (name, traces, yTitle) => drawChart(article.querySelector(`.plot.${name}`), traces, { ...byK, yTitle });

  const agreements = Object.entries(AGREEMENTS)
    .map(([score, name]) => ({ name, points: pointsOf(method, score) }))
    .filter((trace) => trace.points.length);
  chart("agreement", agreements, "agreement");
  chart("held-out", [{ points: pointsOf(method, "held_out") }], method.unit);
  chart("evidence", [{ points: pointsOf(method, "evidence") }], "bits");
  chart("objective", [{ points: pointsOf(method, "objective") }], "objective");

  const shortfalls = method.levels.flatMap(({ k, objective }) =>
    method.restarts[k].map((reached) => ({ x: k, y: (method.maximises ? 1 : -1) * (objective - reached) })));
  chart("spread", [{ points: shortfalls, isScatter: true }], "shortfall");

  if (!method.curve) return;
  const points = method.curve.map(({ itx, ity, beta, clusters }) =>
    ({ x: itx, y: ity, note: `beta ${beta.toPrecision(3)}, ${clusters} clusters` }));
  drawChart(article.querySelector(".plot.curve"), [{ points }], { xTitle: "I(T;X), bits", yTitle: "I(T;Y), bits", method });
}
