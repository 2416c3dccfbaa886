// What is shown. The address holds all of it but a selection on the map, so a link or a reload shows the same.

const byId = (id) => document.getElementById(id);
const wanted = () => new URLSearchParams(location.hash.slice(1));
const method = () => report.methods[0];
const narrowScreen = matchMedia("(max-width: 900px)");
const isNarrow = () => narrowScreen.matches;
const COLUMN = "where:"; // starts the name of a filter by a column

let chosenPoints = null;

// Any other change leads back to the first page. A blank value is left out.
function addressWith(changes) {
  const address = wanted();
  address.delete("page");
  for (const [name, value] of Object.entries(changes)) {
    if (value) address.set(name, value);
    else address.delete(name);
  }
  return address;
}

const addressOf = (_, id) => `#${addressWith({ theme: id })}`;

function go(address, { isStep = true } = {}) {
  history[isStep ? "pushState" : "replaceState"](null, "", `#${address}`);
  return show();
}

const choose = (id) => go(addressWith({ theme: id }), { isStep: false });

function chosenTheme() {
  const id = wanted().get("theme") ?? "";
  return id === "-1" || Object.hasOwn(method().outline.items, id) ? id : "";
}

function shownView() {
  const view = wanted().get("view");
  if (["rows", "map", "trends", "log"].includes(view)) return view;
  return isNarrow() && (view === "themes" || !chosenTheme()) ? "themes" : "rows";
}

function currentFilter() {
  const address = wanted();
  const [query, kind, since, until] = ["query", "kind", "since", "until"].map((name) => address.get(name) ?? "");
  const values = [...address].filter(([name]) => name.startsWith(COLUMN)).map(([name, value]) => [name.slice(COLUMN.length), value]);
  return { query, kind, since, until, values };
}

const isFiltered = () => Object.values(currentFilter()).some((part) => part.length);
