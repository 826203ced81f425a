// The gallery, the table, and beside either the star that is being looked at.

const PAGE_SIZES = { gallery: 24, table: 100 };
const CLASS_KEYS = "1234567890";
const fixedTo = (digits) => (value) => value.toFixed(digits);
const COLUMNS = Object.entries({
  id: null,
  ...(DATA.counts.status.length > 1 && { status: null }),
  type: null,
  group: null,
  yours: null,
  known_group: null,
  probability: fixedTo(2),
  prob_lpv: fixedTo(2),
  period: (value) => significant(value, 7),
  best_period: (value) => significant(value, 7),
  known_period: (value) => significant(value, 7),
  amplitude: fixedTo(3),
  mean_mag: fixedTo(2),
  false_alarm: (value) => value.toExponential(0),
  novelty: fixedTo(2),
  n_points: String,
  reason: null,
}).filter(([name]) => has(name) || name === "yours");
let pageElements = new Map();

const kindOf = (star) => star.type ?? star.group ?? (star.status === "ok" ? "" : star.status);
const place = () => Math.max(state.listed.indexOf(state.current), 0);
/** A star without a period is shown at its best candidate, which a label does not keep. */
const shownPeriod = (star) => foldPeriod(star) ?? star.best_period ?? null;

function tile(star) {
  const chance = (star.probability ?? star.prob_lpv)?.toFixed(2) ?? "";
  const period = foldPeriod(star) ? `${significant(foldPeriod(star), 6)} d` : "in time";
  const label = star.yours ? `→ ${star.yours}` : star.known_group ? `label ${star.known_group}` : "";
  const answer = make("b", {}, kindOf(star));
  return make(
    "div",
    { className: star.yours ? "tile labelled" : "tile" },
    make("div", { title: star.id }, star.id),
    make("div", {}, swatch("dot", colourOf(star.group)), answer, ` ${chance} · ${period}`),
    make("canvas"),
    make("div", { className: "hint" }, label),
  );
}

function tableRow(star) {
  const cells = COLUMNS.map(([name, format]) => {
    const text = star[name] == null ? "" : (format ?? String)(star[name]);
    return make("td", format ? {} : { className: "text", title: text }, text);
  });
  return make("tr", {}, ...cells);
}

function tableHeader() {
  const cells = COLUMNS.map(([name, format]) => {
    const arrow = name !== state.sort ? "" : state.descending ? " ▾" : " ▴";
    const onclick = () => sortBy(name, name === state.sort && !state.descending);
    return make("th", { className: format ? "" : "text", onclick }, name + arrow);
  });
  return make("tr", {}, ...cells);
}

/** The page that holds the current star. */
function showPage() {
  const [size, isGallery] = [PAGE_SIZES[state.tab], state.tab === "gallery"];
  const first = place() - (place() % size);
  const stars = state.listed.slice(first, first + size);
  pageElements = new Map(stars.map((star) => [star, isGallery ? tile(star) : tableRow(star)]));
  byId("gallery").replaceChildren(...(isGallery ? pageElements.values() : []));
  byId("table").replaceChildren(...(isGallery ? [] : [tableHeader(), ...pageElements.values()]));
  byId("table").parentElement.hidden = isGallery;
  for (const [star, element] of pageElements) {
    element.onclick = () => select(star);
    if (isGallery) drawCurve(element.querySelector("canvas"), star, foldPeriod(star), true);
  }
  const span = `${whole(first + 1)} to ${whole(first + stars.length)}`;
  byId("page").textContent = stars.length ? `${span} of ${whole(state.listed.length)}` : "No stars";
  showStar();
}

function showStar() {
  const star = state.current;
  for (const [other, element] of pageElements) element.classList.toggle("on", other === star);
  byId("star").hidden = !star;
  if (!star) return;
  const period = shownPeriod(star);
  byId("star-id").textContent = star.id;
  byId("star-facts").replaceChildren(...facts(star));
  byId("star-reason").textContent = star.reason ?? "";
  byId("period").value = period ? significant(period, 10) : "";
  if (period) drawCurve(byId("fold"), star, period);
  else blank(byId("fold"), "No period to fold at");
  drawCurve(byId("in-time"), star, null);
  const candidates = candidatesOf(star).map(([name, days]) => {
    const properties = { className: days === period ? "on" : "", onclick: () => refold(days) };
    return make("button", properties, `${name} ${significant(days, 6)}`);
  });
  byId("candidates").replaceChildren(...candidates);
  const classes = DATA.classes.map(({ name }, i) => {
    const properties = { className: name === star.yours ? "on" : "", onclick: () => label(name) };
    const chance = make("span", { className: "hint" }, star[`prob_${name}`]?.toFixed(2) ?? "");
    return make("button", properties, make("kbd", {}, CLASS_KEYS[i] ?? ""), ` ${name} `, chance);
  });
  byId("classes").replaceChildren(...classes);
}

function facts(star) {
  const words = [
    foldPeriod(star) == null && star.best_period && "no period; folded at the best candidate",
    star.amplitude != null && `${star.amplitude} mag`,
    star.known_group && `label ${star.known_type ?? star.known_group}`,
    `${whole(star.n_points ?? 0)} points${DATA.curves.thinned[star.curve] ? ", not all shown" : ""}`,
  ];
  const { band_names: names, band_colours: colours } = DATA.curves;
  const bands = star.curve == null ? [] : pointsOf(star).bands.filter((code) => names[code]);
  const keys = bands.slice(0, 6).flatMap((code) => [" ", swatch("dot", colours[code]), names[code]]);
  return [make("b", {}, kindOf(star)), ` · ${words.filter(Boolean).join(" · ")} `, ...keys];
}

function select(star) {
  state.current = star;
  if (pageElements.has(star)) showStar();
  else showPage();
}

function move(steps) {
  select(state.listed[Math.min(Math.max(place() + steps, 0), state.listed.length - 1)]);
  pageElements.get(state.current)?.scrollIntoView({ block: "nearest" });
}

function refold(period) {
  if (period === null || (period > 0 && period < Infinity)) state.current.refolded = period;
  if (state.current.yours != null) keepLabels();
  showPage();
}

function nextCandidate() {
  const periods = candidatesOf(state.current).map(([, period]) => period);
  refold(periods[(periods.indexOf(shownPeriod(state.current)) + 1) % periods.length]);
}

/** Gives the current star a class and moves on, or with null takes its class away. */
function label(name) {
  state.current.yours = name;
  keepLabels();
  showTally();
  showPage();
  if (name != null) move(1);
}
