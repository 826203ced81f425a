// The reader's labels and folds. They stay in the browser until they are saved as a table.

const STORE = `gpuvar-${DATA.identity}`;
const FORMULA = new RegExp(`^(${DATA.formula})`);
let unsaved = false;

const reviewed = () => STARS.filter((star) => star.yours != null);

/** The period of a star's fold: the reader's, else the result's. Null for none. */
const foldPeriod = (star) => star.refolded ?? star.period ?? null;

function restoreLabels() {
  try {
    for (const [row, yours, refolded] of JSON.parse(localStorage.getItem(STORE) ?? "[]")) {
      Object.assign(STARS[row], { yours, refolded });
    }
  } catch {
    // A browser may refuse storage to a local file. The page warns before it closes.
  }
}

function keepLabels() {
  const kept = reviewed().map((star) => [star.row, star.yours, star.refolded]);
  unsaved = kept.length > 0;
  try {
    localStorage.setItem(STORE, JSON.stringify(kept));
  } catch {
    // As above.
  }
}

/** The reader's label comes before the catalogue's, and that before the model's. */
function labelOf(star, acceptModel) {
  if (star.yours != null) {
    const type = star.yours === star.known_group ? star.known_type : null;
    const period = star.yours === "NONVAR" ? null : foldPeriod(star);
    return { group: star.yours, type, period, origin: "review" };
  }
  if (star.known_group != null) {
    const { known_group: group, known_type: type, known_period: period } = star;
    return { group, type, period, origin: "catalogue" };
  }
  if (!acceptModel || star.group == null) return null;
  return { group: star.group, type: null, period: star.period, origin: "model" };
}

/** Quoted, and with gpuvar's apostrophe before text that a spreadsheet would run. */
function csvCell(value) {
  if (value == null || typeof value === "number") return value ?? "";
  return `"${value.replace(FORMULA, "'$1").replaceAll('"', '""')}"`;
}

function labelRows() {
  const acceptModel = byId("accept").checked;
  return STARS.map((star) => [star, labelOf(star, acceptModel)]).filter(([, label]) => label);
}

function saveLabels() {
  const columns = Object.entries({
    source_id: (star) => star.id,
    group: (_, label) => label.group,
    ...(has("known_type") && { type: (_, label) => label.type }),
    period: (_, label) => label.period,
    label_origin: (_, label) => label.origin,
    ...(has("split") && { split: (star) => star.split ?? "train" }),
  });
  const rows = labelRows().map((row) => columns.map(([, value]) => csvCell(value(...row))));
  const lines = [columns.map(([name]) => name), ...rows].map((cells) => `${cells.join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  make("a", { href, download: "reviewed-labels.csv" }).click();
  unsaved = false;
}

function showTally() {
  const count = labelRows().length;
  byId("tally").textContent = `${whole(reviewed().length)} reviewed`;
  byId("save").textContent = `Save ${whole(count)} label${count === 1 ? "" : "s"}`;
  byId("save").disabled = count === 0;
}
