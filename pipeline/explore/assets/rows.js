// A page of rows, with their columns and their tags.

const SHOWN_CHARACTERS = 420; // of a text, until more is asked for
const LONGEST_FIELD = 200;
const SEED = Math.floor(Math.random() * 2 ** 31);
const ticked = new Set(); // the ids of the rows to move
let tickedIn = null; // the list that they are of
let listedPage = null;

// Return a text in pieces, in which the words of the search are marked.
function withMarks(text) {
  const stems = wordsOf(currentFilter().query).filter((word) => word.length > 2 || UNSPACED.test(word)).map(stemOf);
  if (!stems.length) return [text];
  const starts = stems.map((stem) => (UNSPACED.test(stem) ? stem : `(?<![\\p{L}\\p{N}])${stem}\\p{L}*`)); // They hold only letters and digits.
  return text.split(new RegExp(`(${starts.join("|")})`, "iu")).map((piece, place) => (place % 2 ? element("mark", "", piece) : piece));
}

// A long text is cut, around the first word of the search.
function textOf(text) {
  const whole = text.trim().replace(/\n\s*\n/g, "\n");
  const line = element("p", "text");
  line.dir = "auto";
  const [before, hit] = withMarks(whole);
  const start = hit && before.length > SHOWN_CHARACTERS - 60 ? before.length - 100 : 0;
  if (whole.length <= SHOWN_CHARACTERS + 60) line.append(...withMarks(whole));
  else {
    const more = button("Show all", () => line.replaceChildren(...withMarks(whole)));
    more.className = "more";
    line.append(start ? "… " : "", ...withMarks(whole.slice(start, start + SHOWN_CHARACTERS).replace(/\s+/g, " ")), " …", more);
  }
  return line;
}

function tickBox(id) {
  const box = Object.assign(element("input", ""), { type: "checkbox", checked: ticked.has(id), ariaLabel: `Choose row ${id}` });
  box.addEventListener("change", () => {
    ticked[box.checked ? "add" : "delete"](id);
    showTicked();
  });
  return box;
}

function showTicked() {
  if (report.is_read_only) return;
  byId("move").textContent = ticked.size ? `Move ${rows(ticked.size)}` : "Move";
  byId("move").disabled = !ticked.size;
  byId("untick").hidden = !ticked.size;
}

function rowItem(row) {
  const field = (...content) => element("span", "field", ...content);
  const flag = (text) => field(element("span", "weak", text));
  const facts = [
    field(bdi(row.id)),
    row.theme === chosenTheme() ? "" : field("in ", linkTo(method(), row.theme)),
    row.runner_up !== "-1" && wanted().get("order") === "borderline" ? field("near ", linkTo(method(), row.runner_up)) : "",
    row.is_outlier && row.theme !== "-1" ? flag("outlier") : "",
    row.is_moved ? flag("moved") : "",
    row.repeats ? field("repeats ", bdi(row.repeats)) : "",
    ...row.fields.filter(([, value]) => value).map(([name, value]) => field(bdi(name), ": ", bdi(value.slice(0, LONGEST_FIELD)))),
  ];
  return element("li", "", report.is_read_only ? "" : tickBox(row.id), element("div", "", textOf(row.text), element("p", "note", ...facts)));
}

function pager({ count, page, size }) {
  const pages = Math.ceil(count / size);
  const step = (text, to) => Object.assign(
    button(text, () => go(addressWith({ page: to })).then(() => byId("rows-view").scrollIntoView())),
    { disabled: to < 0 || to >= pages },
  );
  const place = element("span", "note", `Page ${(page + 1).toLocaleString("en")} of ${pages.toLocaleString("en")}`);
  return pages > 1 ? [step("Previous", page - 1), place, step("Next", page + 1)] : [];
}

// A row with one tag shows its passage only if the text is cut.
async function showTags(page, items) {
  const tags = await askFor("tags", "tags", { places: page.rows.map(({ place }) => place) });
  tags.forEach((own, row) => items[row].lastElementChild.append(...(own.length > 1 || items[row].querySelector(".more") ? own : []).map(
    ({ theme, weight, passage }) => element("blockquote", "",
      linkTo(method(), String(theme)), element("span", "note", ` ${percent(weight)}: `), bdi(passage.slice(0, SHOWN_CHARACTERS))),
  )));
}

async function showRows() {
  const filter = currentFilter();
  const hasQuery = Boolean(filter.query.trim());
  const order = wanted().get("order") || (hasQuery ? "best" : chosenTheme() && chosenTheme() !== "-1" ? "typical" : "random");
  byId("order").firstElementChild.hidden = !hasQuery;
  byId("order").value = order;
  const theme = chosenTheme() ? Number(chosenTheme()) : null;
  const page = await askFor("rows", "rows", { filter, theme, points: chosenPoints, order, page: Number(wanted().get("page")) || 0, seed: SEED });
  if (page === listedPage) return;
  listedPage = page;
  const list = JSON.stringify([filter, theme]);
  if (list !== tickedIn) ticked.clear();
  tickedIn = list;
  const items = page.rows.map(rowItem);
  byId("count").textContent = rows(page.count);
  if (page.count && page.rows.every(({ text }) => !text)) byId("count").append(element("span", "note", " with no text in the store"));
  byId("rows").replaceChildren(...items);
  for (const box of all(".pager")) {
    const focused = [...box.children].indexOf(document.activeElement);
    box.replaceChildren(...pager(page));
    box.children[focused]?.focus({ preventScroll: true });
  }
  showTicked();
  showTags(page, items).catch((error) => {
    if (error instanceof Superseded || error instanceof Conflict) return;
    byId("rows").append(element("li", "note", `There are no tags. ${error.message}`));
  });
}
