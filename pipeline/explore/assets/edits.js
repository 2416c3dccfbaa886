// The edits, each with its dialog, and the log.

const dialog = document.querySelector("dialog");

function textField(name, label, value = "", settings = {}) {
  return element("label", "", label, Object.assign(element("input", ""), { name, value, required: true, autocomplete: "off", ...settings }));
}

// A list of themes, of which one or several are chosen, with a box that narrows it.
function themeField(name, label, ids, { isSeveral = false } = {}) {
  const choices = ids.map((id) => element("label", "",
    Object.assign(element("input", ""), { type: isSeveral ? "checkbox" : "radio", name, value: id, required: !isSeveral }),
    bdi(id ? method().outline.items[id].name : "(the top)")));
  const box = Object.assign(element("input", ""), { type: "search", placeholder: "Find a theme" });
  box.addEventListener("input", () => choices.forEach((choice) => {
    choice.hidden = !choice.firstChild.checked && !choice.textContent.toLowerCase().includes(box.value.toLowerCase());
  }));
  return element("div", "", element("label", "", label, box), element("div", "choices", ...choices));
}

function themeIds(isWanted) {
  const { items, children } = method().outline;
  const ids = Object.keys(items).filter((id) => isWanted(id, id in children));
  return ids.sort((a, b) => items[a].name.localeCompare(items[b].name));
}

// `stamp` is that of the state which the person saw when they began.
async function makeEdit(edit, stamp) {
  tell("Working…");
  document.body.inert = dialog.inert = true;
  report.isEditing = true;
  try {
    const { change } = await ask("edit", { edit, stamp });
    if (edit.action === "move") ticked.clear();
    await loadTree();
    tell(change);
  } catch (error) {
    tell("");
    if (!(error instanceof Conflict)) throw error;
    await loadTree();
    tell(`Your edit was not made, since the themes were changed meanwhile. ${report.log.at(-1).change}`, { isWarning: true });
  } finally {
    document.body.inert = dialog.inert = report.isEditing = false;
  }
  show();
}

const editNow = (edit) => makeEdit(edit, report.stamp).catch(handleError);

function openDialog(title, edit, ...fields) {
  const { stamp } = report;
  const form = dialog.firstElementChild;
  const problem = element("p", "warning");
  problem.role = "alert";
  const submit = element("button", "main", edit.action[0].toUpperCase() + edit.action.slice(1));
  form.replaceChildren(element("h3", "", ...title), ...fields, problem, element("div", "tools", submit, button("Cancel", () => dialog.close())));
  form.onsubmit = async (event) => {
    event.preventDefault();
    const given = new FormData(form);
    const filled = Object.fromEntries([...given].filter(([, value]) => value));
    try {
      await makeEdit({ ...edit, ...filled, others: given.getAll("others") }, stamp);
      dialog.close();
      (document.querySelector("#themes-view [aria-current]") ?? byId("query")).focus();
    } catch (error) {
      problem.textContent = error.message;
    }
  };
  dialog.showModal();
}

const askToAdd = () => openDialog(["Add a theme"], { action: "add" },
  textField("name", "Name"), textField("description", "What it is about", "", { required: false }));

function editButtons(theme) {
  if (report.is_read_only) return "";
  const { items, children } = method().outline;
  const { name } = items[theme];
  const others = (label) => themeField("others", label, themeIds((id) => id !== theme), { isSeveral: true });
  const groups = () => ["", ...themeIds((id, isGroup) => isGroup && id !== theme)];
  const fieldsOf = {
    rename: () => [textField("name", "Name", name, { maxLength: 200 })],
    merge: () => [others("With")],
    split: () => [textField("k", "Parts, or blank to let narrows decide", "", { type: "number", min: 2, required: false })],
    group: () => [textField("name", "Name of the group"), others("With")],
    parent: () => [themeField("parent", "Put it in", groups())],
    drop: () => [element("p", "", "Its rows get no theme, and nor do later rows like them. Undo takes this back.")],
  };
  if (theme in children) delete fieldsOf.split;
  return element("div", "tools", ...Object.entries(fieldsOf).map(([action, fields]) => {
    const verb = action[0].toUpperCase() + action.slice(1);
    return button(verb, () => openDialog([`${verb}: `, bdi(name)], { action, theme }, ...fields()));
  }));
}

function showLog() {
  const last = report.log.at(-1).revision;
  byId("log").replaceChildren(...report.log.toReversed().map(({ revision, made, change }) => element("li", "",
    element("span", "note", `${revision} · ${new Date(made).toLocaleString()}`),
    bdi(change),
    report.is_read_only || revision === last || report.pruned.includes(revision) ? "" : element("span", "tools", button("Restore", () => editNow({ action: "restore", revision }))))));
}

function setUpEdits() {
  if (report.is_read_only) return;
  byId("undo").addEventListener("click", () => openDialog(["Undo the last change, whoever made it"], { action: "undo" },
    element("p", "", bdi(report.undoes))));
  byId("untick").addEventListener("click", () => {
    ticked.clear();
    for (const box of all("#rows input")) box.checked = false;
    showTicked();
  });
  byId("move").addEventListener("click", () => openDialog([`Move ${rows(ticked.size)}`], { action: "move", ids: [...ticked] },
    themeField("theme", "To", themeIds((_, isGroup) => !isGroup))));
}
