// The charts of the diagnostics. Plotly reads tags in its labels, so users' text goes through `plain`.

const COLOURS = [
  "#17639b", "#d9822b", "#3d9970", "#8e6bbf", "#c0504d", "#6b7785", "#2bb3c0", "#b5a400", "#e377c2", "#8c564b",
];
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1c2430" };
const AGREEMENTS = {
  agreement: "between restarts (ARI)",
  ami: "AMI with labels",
  ari: "ARI with labels",
  accuracy: "accuracy",
  group_ami: "AMI with groups",
};

const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

// Nothing zooms, so a swipe scrolls the page. The view box lets a plot shrink to fit on paper.
function draw(box, traces, layout, title, method) {
  const fixed = { xaxis: { ...layout.xaxis, fixedrange: true }, yaxis: { ...layout.yaxis, fixedrange: true } };
  const heading = { text: plain(title), x: 0.01, y: 1, yref: "container", yanchor: "top", pad: { t: 6 }, font: { size: 13 } };
  const filename = fileName(method, title.toLowerCase().replace(/\W+/g, "-"));
  const config = {
    responsive: true, displaylogo: false, modeBarButtons: [["toImage"]], toImageButtonOptions: { format: "svg", filename },
  };
  const scale = () => all(".main-svg", box).forEach((picture) =>
    picture.setAttribute("viewBox", `0 0 ${picture.getAttribute("width")} ${picture.getAttribute("height")}`));
  Plotly.newPlot(box, traces, { ...layout, ...fixed, title: heading, dragmode: false }, config).then(() => {
    scale();
    box.on("plotly_afterplot", scale);
  });
}

function drawBlocks(box, method) {
  const { count, expected, names, numbers } = method.blocks;
  const { items, levels } = method.outline;
  const clusters = levels[method.shown].slice(0, count.length).map((id) => plain(items[id].name.slice(0, 32)));
  const brief = (terms, most) => plain(terms.split(", ").slice(0, most).join(", ").slice(0, 32));
  const ticks = (ticktext) => ({
    tickvals: ticktext.map((_, i) => i), ticktext, automargin: true, ticks: "", showgrid: false, zeroline: false,
  });
  const amount = (value) => Math.round(value).toLocaleString("en");
  draw(box, [{
    type: "heatmap",
    z: count.map((row, c) => row.map((n, d) => Math.log2((n + 1) / (expected[c][d] + 1)))),
    text: count.map((row, c) => row.map((n, d) =>
      `${clusters[c]} with ${plain(names[d])} (no. ${numbers[d]})<br>${amount(n)}, against ${amount(expected[c][d])} expected`)),
    hovertemplate: "%{text}<extra></extra>",
    zmin: -4, zmax: 4, xgap: 1, ygap: 1,
    colorscale: [[0, "#5b8db8"], [0.5, "#ffffff"], [1, "#b2182b"]],
    colorbar: { thickness: 10, tickvals: [-4, -2, 0, 2, 4], ticktext: ["1/16", "1/4", "1", "4", "16 times"] },
  }], {
    height: 190 + 20 * Math.max(6, clusters.length),
    font: { ...FONT, size: names.length > 60 ? 10 : 12 },
    margin: { l: 10, r: 10, t: 30, b: 10 },
    xaxis: ticks(names.map((name) => brief(name, names.length > 30 ? 1 : 2))),
    yaxis: { ...ticks(clusters), autorange: "reversed" },
  }, "Observed against expected", method);
}

function drawChart(box, traces, xaxis, yTitle, method, marked) {
  if (!box) return;
  const axis = { gridcolor: "#edf0f3", zerolinecolor: "#c9d0d8", automargin: true };
  const mark = { type: "line", x0: marked, x1: marked, yref: "paper", y0: 0, y1: 1 };
  draw(box, traces, {
    font: FONT,
    margin: { l: 50, r: 10, t: 52, b: 36 },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, title: { text: yTitle } },
    colorway: COLOURS,
    showlegend: traces.some((trace) => trace.name),
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    shapes: marked ? [{ ...mark, line: { dash: "dot", width: 1, color: "#5b6675" } }] : [],
  }, box.closest("figure").querySelector("b")?.textContent.replace(/\.$/, "") ?? `Methods: ${yTitle}`, method);
}

function drawComparison(section, methods) {
  const shared = methods.filter((method) => !method.has_own_score);
  const scores = [["held_out", `held-out, ${shared[0]?.unit}`, shared], ["ami", AGREEMENTS.ami, methods]];
  for (const [score, title, able] of scores) {
    const box = section.querySelector(`.plot.${score}`);
    const traces = able.map((method) => {
      const levels = method.levels.filter((level) => Number.isFinite(level[score]));
      const line = { color: COLOURS[methods.indexOf(method) % COLOURS.length] };
      return { name: method.name, x: levels.map(({ k }) => k), y: levels.map((level) => level[score]), line };
    }).filter((trace) => trace.x.length);
    if (traces.filter((trace) => trace.x.length > 1).length < 2) box.parentElement.hidden = true;
    else drawChart(box, traces, { title: { text: "k" } }, title);
  }
}

function drawCharts(article, method) {
  const column = (name) => method.levels.map((level) => level[name]);
  const ks = column("k");
  const line = (y, more) => ({ x: ks, y, mode: "lines+markers", marker: { size: 5 }, ...more });
  const byK = { title: { text: "k, the number of themes" }, ...(ks.length <= 12 && { tickvals: ks }) };
  const chart = (name, traces, yTitle) =>
    drawChart(article.querySelector(`.plot.${name}`), traces, byK, yTitle, method, method.recommended);

  const error_y = { array: column("held_out_error"), thickness: 1, width: 2 };
  chart("held-out", [line(column("held_out"), { error_y })], method.unit);
  chart("evidence", [line(column("evidence"))], "bits");
  chart("objective", [line(column("objective"))], "objective");

  const restarts = method.levels.flatMap(({ k, objective }) =>
    method.restarts[k].map((reached) => [k, Math.abs(objective - reached)]));
  chart("spread", [{
    x: restarts.map(([k]) => k), y: restarts.map(([, short]) => short),
    mode: "markers", marker: { size: 6, opacity: 0.45 },
  }], "shortfall");

  const agreements = Object.keys(method.levels[0])
    .filter((name) => name in AGREEMENTS && column(name).some((value) => value !== null))
    .map((name) => line(column(name), { name: AGREEMENTS[name] }));
  if (agreements.length) chart("agreement", agreements, "agreement");
  else article.querySelector(".plot.agreement").closest("figure").hidden = true;

  if (!method.curve) return;
  drawChart(article.querySelector(".plot.curve"), [{
    x: method.curve.map((point) => point.itx),
    y: method.curve.map((point) => point.ity),
    text: method.curve.map((point) => `beta ${point.beta.toPrecision(3)}, ${point.clusters} clusters`),
    mode: "lines+markers", marker: { size: 4 },
  }], { title: { text: "I(T;X), bits" } }, "I(T;Y), bits", method);
}
