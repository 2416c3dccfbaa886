"use strict";
// The plots. Plotly reads tags in its labels, so users' text goes through `plain`.

const COLOURS = [
  "#17639b", "#d9822b", "#3d9970", "#8e6bbf", "#c0504d", "#6b7785", "#2bb3c0", "#b5a400", "#e377c2", "#8c564b",
];
const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
  toImageButtonOptions: { format: "svg" },
};
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1c2430" };
const AGREEMENTS = {
  agreement: "between restarts (ARI)",
  ami: "AMI with labels",
  ari: "ARI with labels",
  accuracy: "accuracy",
  group_ami: "AMI with groups",
};

const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const rows = (count) => `${count.toLocaleString("en")} row${count === 1 ? "" : "s"}`;
const colour = (place, alpha = 1) => `hsla(${(210 + 330 * place) % 360}, 55%, 52%, ${alpha})`;

function drawFlow(box, method, separator, onChoose) {
  const { ks, links } = method.flows;
  const columns = ks.map((k) =>
    method.clusters.filter((cluster) => cluster.k === k).sort((a, b) => a.place - b.place));
  const height = Math.max(340, 25 * columns.at(-1).length + 60);
  const gap = Math.min(8, (0.3 * height) / columns.at(-1).length);
  const filled = 1 - (gap * (columns.at(-1).length - 1)) / (height - 40);
  const left = (column) => 0.001 + (0.998 * column) / (ks.length - 1);
  const nodes = columns.flatMap((clusters, column) => {
    const total = clusters.reduce((sum, cluster) => sum + cluster.size, 0);
    const space = (1 - filled) / clusters.length;
    let top = space / 2;
    return clusters.map((cluster) => {
      const extent = (filled * cluster.size) / total;
      const y = top + extent / 2;
      top += extent + space;
      return { cluster, x: left(column), y };
    });
  });
  const at = new Map(nodes.map(({ cluster }, i) => [`${cluster.k}/${cluster.cluster}`, i]));
  const target = links.map(([, , k, cluster]) => at.get(`${k}/${cluster}`));
  const label = ({ cluster }) => {
    const terms = cluster.terms.split(separator).slice(0, 3).join(separator);
    return plain(terms.length > 27 ? `${terms.slice(0, 26)}…` : terms);
  };
  // Plotly would put the last column's labels on its left, over those of the one before.
  const isLast = (node) => node.cluster.k === ks.at(-1);
  const trace = {
    type: "sankey",
    arrangement: "fixed",
    textfont: { ...FONT, shadow: "0 0 3px #fff, 0 0 3px #fff" },
    node: {
      pad: gap,
      thickness: 9,
      line: { width: 0 },
      x: nodes.map((node) => node.x),
      y: nodes.map((node) => node.y),
      label: nodes.map((node) => (isLast(node) ? "" : label(node))),
      color: nodes.map(({ cluster }) => colour(cluster.place)),
      customdata: nodes.map(({ cluster: c }) =>
        `k = ${c.k}, cluster ${c.cluster}: ${rows(c.size)}<br>${plain(c.terms)}`),
      hovertemplate: "%{customdata}<extra></extra>",
    },
    link: {
      source: links.map(([k, cluster]) => at.get(`${k}/${cluster}`)),
      target,
      value: links.map((link) => link[4]),
      color: target.map((i) => colour(nodes[i].cluster.place, 0.22)),
      hovertemplate: "%{value:,d} rows<extra></extra>",
    },
  };
  const annotations = ks.map((k, column) => ({
    text: `<b>k = ${k}</b>`, x: left(column), y: 1, xref: "paper", yref: "paper",
    xanchor: "left", yanchor: "bottom", xshift: -6, yshift: 4, showarrow: false,
  }));
  annotations.push(...nodes.filter(isLast).map((node) => ({
    text: label(node), x: 1, y: 1 - node.y, xref: "paper", yref: "paper",
    xanchor: "left", yanchor: "middle", xshift: 5, showarrow: false,
  })));
  const layout = { height, font: FONT, annotations, margin: { l: 8, r: 200, t: 28, b: 12 } };
  Plotly.newPlot(box, [trace], layout, { ...CONFIG, displayModeBar: false }).then(() =>
    box.on("plotly_click", ({ points: [point] }) => {
      if (point.sourceLinks) onChoose(nodes[point.pointNumber].cluster);
    }));
}

function drawBlocks(box, method, separator) {
  const { count, expected, names, numbers } = method.blocks;
  const clusters = method.clusters.filter(({ k }) => k === method.shown).slice(0, count.length);
  const brief = (terms, most) => plain(terms.split(separator).slice(0, most).join(separator).slice(0, 32));
  const ticks = (ticktext) => ({ tickvals: ticktext.map((_, i) => i), ticktext, automargin: true, ticks: "" });
  const amount = (value) => Math.round(value).toLocaleString("en");
  Plotly.newPlot(box, [{
    type: "heatmap",
    z: count.map((row, c) => row.map((n, d) => Math.log2((n + 1) / (expected[c][d] + 1)))),
    text: count.map((row, c) => row.map((n, d) =>
      `cluster ${c} with ${plain(names[d])} (no. ${numbers[d]})<br>${amount(n)}, against ${amount(expected[c][d])} expected`)),
    hovertemplate: "%{text}<extra></extra>",
    zmin: -4, zmax: 4, xgap: 1, ygap: 1,
    colorscale: [[0, "#5b8db8"], [0.5, "#ffffff"], [1, "#b2182b"]],
    colorbar: { thickness: 10, tickvals: [-4, -2, 0, 2, 4], ticktext: ["1/16", "1/4", "1", "4", "16 times"] },
  }], {
    height: 170 + 20 * Math.max(6, clusters.length),
    font: { ...FONT, size: names.length > 60 ? 10 : 12 },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    xaxis: { ...ticks(names.map((name) => brief(name, names.length > 30 ? 1 : 2))), showgrid: false, zeroline: false },
    yaxis: { ...ticks(clusters.map((c) => `${brief(c.terms, 3)} #${c.cluster} `)), autorange: "reversed", showgrid: false, zeroline: false },
  }, CONFIG);
}

function drawChart(box, traces, xaxis, yTitle, marked) {
  if (!box) return;
  const axis = { gridcolor: "#edf0f3", zerolinecolor: "#c9d0d8", automargin: true };
  const mark = { type: "line", x0: marked, x1: marked, yref: "paper", y0: 0, y1: 1 };
  Plotly.newPlot(box, traces, {
    font: FONT,
    margin: { l: 50, r: 10, t: 16, b: 36 },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, title: { text: yTitle } },
    colorway: COLOURS,
    showlegend: traces.some((trace) => trace.name),
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    shapes: marked ? [{ ...mark, line: { dash: "dot", width: 1, color: "#5b6675" } }] : [],
  }, CONFIG);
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
  const byK = { title: { text: "k" }, ...(ks.length <= 12 && { tickvals: ks }) };
  const chart = (name, traces, yTitle) =>
    drawChart(article.querySelector(`.plot.${name}`), traces, byK, yTitle, method.recommended);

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
  }], { title: { text: "I(T;X), bits" } }, "I(T;Y), bits");
}
