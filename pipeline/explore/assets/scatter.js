// The map of the rows. Plotly draws only the points: it would read markup in a name or a text.

const HUES = 18;
const LIGHTNESSES = [42, 58, 34];
const FILTERED_OUT = -2;
const MOST_NAMES = 70;
const CENTRE_SAMPLE = 300; // the points of a theme from which its name's place is found
const plot = byId("plot");
const map = { xy: null, stamp: null, drawn: null, names: [], dragMode: "pan" };
let plotlyLoaded = null;

function loadPlotly() {
  plotlyLoaded ??= new Promise((resolve, reject) => {
    const failure = () => reject(new Error("The map needs plotly. Install the extra explore."));
    document.head.append(Object.assign(element("script", ""), { src: "plotly.js", onload: resolve, onerror: failure }));
  });
  return plotlyLoaded;
}

async function loadPoints() {
  const { stamp } = report;
  while (map.stamp !== stamp) {
    const bytes = await ask("points");
    if (bytes) Object.assign(map, { xy: new Float32Array(bytes), stamp });
    else byId("map-note").textContent = "Laying out the map. This is done once, and takes about a minute.";
  }
}

// Return the one of some points that has most of the others near it.
function centreOf(points) {
  const sample = points.slice(0, CENTRE_SAMPLE).map((point) => [map.xy[2 * point], map.xy[2 * point + 1]]);
  const crowd = ([x, y]) => sample.reduce((sum, [u, v]) => sum + 1 / (9 + (x - u) ** 2 + (y - v) ** 2), 0);
  const candidates = sample.slice(0, 30).map((place) => [crowd(place), place]);
  return candidates.reduce((best, own) => (own[0] > best[0] ? own : best))[1];
}

function traceOf(points, color, size) {
  const along = (axis) => Float32Array.from(points, (point) => map.xy[2 * point + axis]);
  return { type: "scattergl", mode: "markers", x: along(0), y: along(1), marker: { color, size }, hoverinfo: "none", meta: { points } };
}

// Themes of one colour share a trace, since many traces are slow. Rows that are not asked for are grey.
function tracesAndNames(themes) {
  const { items, children } = method().outline;
  const chosen = chosenTheme() ? new Set(leavesBelow(children, chosenTheme()).map(Number)) : null;
  const byTheme = new Map();
  const others = [];
  themes.forEach((theme, point) => {
    if (theme !== FILTERED_OUT) (byTheme.get(theme) ?? byTheme.set(theme, []).get(theme)).push(point);
    if (theme === FILTERED_OUT || chosen?.has(theme) === false) others.push(point);
  });
  const byColour = new Map();
  const ranks = new Map(leavesBelow(children, "").map((id, rank) => [Number(id), rank]));
  for (const [theme, points] of byTheme) {
    if (chosen?.has(theme) === false) continue;
    const hue = 210 + (330 * Math.round(HUES * items[theme]?.place)) / HUES;
    const colour = theme < 0 ? "#5b6675" : `hsl(${Math.round(hue % 360)}, 62%, ${LIGHTNESSES[ranks.get(theme) % LIGHTNESSES.length]}%)`;
    byColour.set(colour, (byColour.get(colour) ?? []).concat(points));
  }
  const sizeFor = (count) => Math.max(2, Math.min(8, 28 / count ** 0.22));
  const coloured = themes.length - others.length;
  const traces = [...byColour].map(([colour, points]) => traceOf(points, colour, sizeFor(Math.sqrt(coloured * themes.length))));
  const named = [...byTheme].filter(([theme]) => theme >= 0);
  named.sort(([a, ofA], [b, ofB]) => Boolean(chosen?.has(b)) - Boolean(chosen?.has(a)) || ofB.length - ofA.length);
  const names = named.map(([theme, points]) => ({ id: String(theme), place: centreOf(points) }));
  const grey = { ...traceOf(others, "#dde2e8", sizeFor(themes.length)), hoverinfo: "skip" };
  return { traces: [grey, ...traces], names, coloured };
}

// The largest themes are named first, and the others as zooming makes room for them.
function placeNames() {
  const [[left, right], [bottom, top]] = [plot.layout.xaxis.range, plot.layout.yaxis.range];
  const { clientWidth: width, clientHeight: height } = plot;
  const boxes = [];
  for (const { id, place } of map.names) {
    const x = (width * (place[0] - left)) / (right - left);
    const y = (height * (top - place[1])) / (top - bottom);
    const half = Math.min(110, 3.7 * method().outline.items[id].name.length) + 3;
    const isInside = x > 0 && x < width && y > 8 && y < height - 8;
    const inside = Math.max(half, Math.min(width - half, x));
    const isFree = () => boxes.every((box) => Math.abs(box.x - inside) > box.half + half || Math.abs(box.y - y) > 24);
    if (isInside && isFree() && boxes.push({ id, x: inside, y, half }) === MOST_NAMES) break;
  }
  byId("names").replaceChildren(...boxes.map(({ id, x, y }) => {
    const link = linkTo(method(), id);
    link.tabIndex = -1; // The tree has the same links.
    link.ariaCurrent = id === chosenTheme() ? "true" : null;
    link.style.cssText = `left: ${x}px; top: ${y}px`;
    return link;
  }));
}

const pointOf = ({ data, pointIndex }) => data.meta.points[pointIndex];

async function showTip(point) {
  const { rows: [row] } = await askFor("tip", "rows", { points: [point] });
  byId("tip").replaceChildren(element("b", "", linkTo(method(), row.theme).firstChild), element("br", ""), bdi(row.text.slice(0, 260) || row.id));
  byId("tip").hidden = false;
}

function hideTip() {
  latestAsked.delete("tip");
  byId("tip").hidden = true;
}

function choosePoints(points) {
  chosenPoints = points?.length ? points : null;
  map.drawn = null;
  go(addressWith(chosenPoints ? { view: "rows" } : {}));
}

const plotlyDragMode = () => map.dragMode === "lasso" && "lasso";

function setDragMode(mode) {
  map.dragMode = mode;
  for (const control of all("[data-drag]")) control.ariaPressed = control.dataset.drag === mode;
  byId("map").classList.toggle("selecting", mode !== "pan");
  if (plot.layout) Plotly.relayout(plot, { dragmode: plotlyDragMode() });
}

function listenToPlot() {
  setUpGestures();
  plot.on("plotly_relayout", placeNames);
  plot.on("plotly_hover", ({ points }) => showTip(pointOf(points[0])).catch(handleError));
  plot.on("plotly_unhover", hideTip);
  plot.on("plotly_click", ({ points }) => gesture.hasDragged || choosePoints([pointOf(points[0])]));
  plot.on("plotly_selected", (chosen) => chosen?.points.length && choosePoints(chosen.points.map(pointOf)));
  new ResizeObserver(() => plot.clientWidth && Plotly.Plots.resize(plot)).observe(plot);
}

async function showMap() {
  await Promise.all([loadPlotly(), loadPoints()]);
  const bytes = await askFor("point-themes", "point-themes", { filter: currentFilter() });
  if (shownView() !== "map" || (map.drawn?.bytes === bytes && map.drawn.theme === chosenTheme())) return;
  map.drawn = { bytes, theme: chosenTheme() };
  const themes = new Int32Array(bytes);
  const { traces, names, coloured } = tracesAndNames(themes);
  map.names = names;
  const isNew = !plot.layout;
  const axis = (name) => ({ visible: false, range: isNew ? wholeRange(name) : plot.layout[name].range });
  await Plotly.react(plot, traces, {
    xaxis: axis("xaxis"), yaxis: axis("yaxis"), margin: { l: 0, r: 0, t: 0, b: 0 },
    showlegend: false, hovermode: "closest", dragmode: plotlyDragMode(), selections: [],
  }, { displayModeBar: false, doubleClick: false, showTips: false });
  if (isNew) listenToPlot();
  placeNames();
  const total = method().outline.rows;
  const drawn = themes.length === total ? `All ${rows(total)}` : `${themes.length.toLocaleString("en")} of ${rows(total)}`;
  const sample = themes.length < 0.9 * total ? ", as a random sample" : "";
  const asked = coloured < themes.length ? `, with ${coloured.toLocaleString("en")} in colour` : "";
  byId("map-note").textContent = `${drawn}${sample}${asked}. Like rows lie together, but long distances mean little.`;
}
