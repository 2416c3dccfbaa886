// One theme's share by period or by group, with its intervals. The id -1 is for the rows with no theme.

function drawTrend(id) {
  const { labels, totals, series, unassigned, is_ordered: isOrdered } = report.trends;
  const { count, low, high, change } = id === "-1" ? unassigned : series[id];
  const top = Math.max(...high);
  const x = (i) => 42 + (208 * (i + 0.5)) / labels.length;
  const y = (share) => 96 - (86 * share) / top;
  const shares = count.map((n, i) => n / totals[i]);
  const points = (values) => values.map((value, i) => `${x(i)},${y(value)}`);
  const text = (words, at, height, anchor) => shape("text", { x: at, y: height, "text-anchor": anchor }, words);
  const spread = isOrdered
    ? [shape("polygon", { class: "band", points: [...points(high), ...points(low).reverse()].join(" ") }),
      shape("polyline", { class: "line", points: points(shares).join(" ") })]
    : labels.map((_, i) => shape("path", { class: "line", d: `M${x(i)} ${y(low[i])}V${y(high[i])}` }));
  const r = Math.max(0.7, Math.min(2, 80 / labels.length)); // Many periods get smaller marks.
  const d = 2.5 * r;
  const marks = shares.map((share, i) => shape(
    "path",
    change[i] ? { class: "changed", d: `M${x(i)} ${y(share) - d}l${d} ${d} ${-d} ${d} ${-d} ${-d}z` }
      : { class: "point", d: `M${x(i) - r} ${y(share) - r}h${2 * r}v${2 * r}h${-2 * r}z` },
    shape("title", {}, `${labels[i]}: ${percent(share, 1)}, ${rows(count[i])} ${change[i]}`),
  ));
  const few = labels.length <= 4;
  const ticks = few ? labels.map((label, i) => text(label.slice(0, 40 / labels.length), x(i), 110, "middle"))
    : [text(labels[0].slice(0, 18), 42, 110, "start"), text(labels.at(-1).slice(0, 18), 250, 110, "end")];
  return shape("svg", { class: "trend", viewBox: "0 0 254 116", role: "img", "aria-label": "Trend" },
    shape("path", { class: "axis", d: "M42 10V96H250" }),
    text(percent(top, 1), 38, 14, "end"), text("0", 38, 99, "end"), ...spread, ...marks, ...ticks);
}
