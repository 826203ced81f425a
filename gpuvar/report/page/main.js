// Tabs, filters and keys.

const SUBSETS = {
  "All stars": () => true,
  "With a period": (star) => star.period != null,
  ...(has("type") && { "Uncertain type": (star) => /^VAR$|:$/.test(star.type ?? "") }),
  ...(has("expected") && { Misclassified: isMisclassified }),
  ...(has("period_outcome") && {
    "Period unlike the label's": (star) => (star.period_outcome ?? "right") !== "right",
  }),
  Reviewed: (star) => star.yours != null,
  "Not reviewed": (star) => star.yours == null,
};
const VIEWS = {
  overview: diagrams().map(diagram).sort((a, b) => !!a.empty - !!b.empty),
  scores: DATA.scores ? scoreViews() : [],
};
const TABS = ["overview", ...(DATA.scores ? ["scores"] : []), "gallery", "table"];
const ACTIONS = {
  halve: ["h", () => refold(shownPeriod(state.current) / 2)],
  double: ["d", () => refold(shownPeriod(state.current) * 2)],
  candidate: ["c", nextCandidate],
  reset: ["r", () => refold(null)],
  agree: ["a", () => state.current.group != null && label(state.current.group)],
  unlabel: ["u", () => label(null)],
  previous: ["PageUp", () => move(-PAGE_SIZES[state.tab])],
  next: ["PageDown", () => move(PAGE_SIZES[state.tab])],
};
const KEYS = new Map([
  ...Object.values(ACTIONS),
  ...["ArrowLeft", "k"].map((key) => [key, () => move(-1)]),
  ...["ArrowRight", "j"].map((key) => [key, () => move(1)]),
  ...DATA.classes.map(({ name }, i) => [CLASS_KEYS[i], () => label(name)]),
]);

/** `column<number`, `column>number` or `column=text`; anything else is sought in the text. */
function termTest(term) {
  const [, name, sign, value] = term.match(/^([\w/]+)([<>=])(.+)$/) ?? [];
  const lower = (text) => String(text ?? "").toLowerCase();
  if (!has(name) && name !== "yours") {
    const sought = ["id", "type", "group", "status", "reason"];
    return (star) => sought.some((column) => lower(star[column]).includes(lower(term)));
  }
  if (sign === "=") return (star) => lower(star[name]) === lower(value);
  return (star) => star[name] != null && (sign === "<" ? star[name] < +value : star[name] > +value);
}

function applyFilters() {
  const typed = byId("search").value.replace(/\s*([<>=])\s*/g, "$1");
  const tests = [
    SUBSETS[byId("only").value],
    ...[...state.chips.values()].map((chip) => chip.test),
    ...typed.split(/\s+/).filter(Boolean).map(termTest),
  ];
  const { sort, descending } = state;
  const collator = new Intl.Collator("en", { numeric: true });
  const order = ({ [sort]: a }, { [sort]: b }) => {
    if (a == null || b == null) return (a == null) - (b == null);
    return (typeof a === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  };
  state.matching = STARS.filter((star) => tests.every((test) => test(star))).sort(order);
  const chips = [...state.chips].map(([key, { caption }]) => {
    const onclick = () => state.chips.delete(key) && applyFilters();
    return make("button", { className: "on", title: "Remove", onclick }, `× ${caption}`);
  });
  byId("chips").replaceChildren(...chips);
  byId("matches").textContent = `${whole(state.matching.length)} of ${whole(STARS.length)} stars`;
  state.current = null;
  showTab(state.tab);
}

function addChip(key, caption, test, tab = state.tab) {
  state.chips.set(key, { caption, test });
  state.tab = tab;
  applyFilters();
}

function sortBy(name, descending) {
  Object.assign(state, { sort: name, descending });
  byId("sort").value = name;
  applyFilters();
}

function showTab(tab) {
  state.tab = tab;
  for (const name of TABS) byId(`tab-${name}`).classList.toggle("on", name === tab);
  for (const name of Object.keys(VIEWS)) byId(name).hidden = name !== tab;
  byId("browser").hidden = tab in VIEWS;
  if (tab in VIEWS) return VIEWS[tab].forEach((view) => view.draw());
  state.listed = state.matching.filter((star) => tab === "table" || star.curve != null);
  if (!state.listed.includes(state.current)) state.current = state.listed[0];
  showPage();
}

function openStar(star) {
  state.current = star;
  showTab(star.curve == null ? "table" : "gallery");
  move(0);
}

function onKey(event) {
  const typing = event.target.matches("#search, #period");
  if (typing && ["Enter", "Escape"].includes(event.key)) return event.target.blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (state.tab in VIEWS || !state.current || !KEYS.has(event.key)) return;
  event.preventDefault();
  KEYS.get(event.key)();
}

function start() {
  document.title = `${DATA.title} · gpuvar`;
  byId("title").textContent = `${DATA.title}: ${whole(DATA.total)} stars`;
  byId("notes").append(...DATA.notes.map((note) => make("li", {}, note)));
  for (const tab of TABS) {
    const split = tab === "scores" && DATA.scores.split !== "all" ? ` (${DATA.scores.split})` : "";
    const caption = tab[0].toUpperCase() + tab.slice(1) + split;
    byId("tabs").append(make("button", { id: `tab-${tab}`, onclick: () => showTab(tab) }, caption));
  }
  byId("only").append(...Object.keys(SUBSETS).map((name) => new Option(name)));
  const sorts = COLUMNS.map(([name]) => new Option(name));
  byId("sort").append(new Option("the result's order", "row"), ...sorts);
  byId("diagrams").append(...VIEWS.overview.map((view) => view.element));
  byId("scores").append(...VIEWS.scores.map((view) => view.element));
  for (const [id, [, act]] of Object.entries(ACTIONS)) {
    byId(id).onclick = () => state.current && act();
  }
  byId("search").oninput = byId("only").onchange = applyFilters;
  byId("sort").onchange = ({ target }) => sortBy(target.value, false);
  byId("reverse").onclick = () => sortBy(state.sort, !state.descending);
  byId("period").onchange = ({ target }) => refold(Number(target.value));
  byId("accept").onchange = showTally;
  byId("save").onclick = saveLabels;
  addEventListener("keydown", onKey);
  addEventListener("resize", () => showTab(state.tab));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  restoreLabels();
  showCounts();
  showTally();
  applyFilters();
}

start();
