// What a page says of one theme.

const MOST_PARTS = 12; // that a group names

function graded(title, value, [word, isLow]) {
  return value === null ? [] : [" · ", element("span", isLow ? "weak" : "", `${title} ${percent(value)}, ${word}`)];
}

function describe(method, item) {
  const { children, rows: total } = method.outline;
  const parent = Object.keys(children).find((id) => children[id].includes(item.id));
  const parts = children[item.id] ?? [];
  const more = parts.length > MOST_PARTS ? ` and ${parts.length - MOST_PARTS} more` : "";
  const size = `${percent(item.size / total, 1)} · ${rows(item.size)} · ${item.label}`;
  return [
    element("h3", "", bdi(item.name)),
    element("p", "note", size,
      ...graded("support", item.support, item.support_grade),
      ...graded("distinctness", item.distinctness, item.distinctness_grade)),
    item.description ? element("p", "", bdi(item.description)) : "",
    item.example ? element("p", "example", "For example: ", element("q", "", bdi(item.example))) : "",
    element("p", "terms", bdi(item.terms.join(", "))),
    ...item.notes.map((note) => element("p", "note", note)),
    parent ? element("p", "note", "Part of ", linkTo(method, parent)) : "",
    parts.length ? element("p", "note", "Holds ", ...linksTo(method, parts.slice(0, MOST_PARTS)), more) : "",
    parent === undefined ? element("p", "note", "This one is not in the tree.") : "",
  ];
}

function markChosen(within, id) {
  for (const link of all("[data-theme][aria-current]")) link.removeAttribute("aria-current");
  for (const link of all(`[data-theme="${CSS.escape(id)}"]`, within)) link.setAttribute("aria-current", "true");
  reveal(within.querySelector(".tree [aria-current]"));
}
