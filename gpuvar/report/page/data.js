"use strict";
// The embedded data as a list of stars, and the state that all views share.
// Text from files reaches the page only through `make`, textContent and fillText.

const byId = (id) => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);
const has = (column) => Object.hasOwn(DATA.stars, column);
const COLOURS = new Map(DATA.classes.map(({ name, colour }) => [name, colour]));
const colourOf = (group) => COLOURS.get(group) ?? "#778899";

const STARS = DATA.stars.id.map((_, row) => {
  const star = { row };
  for (const [name, column] of Object.entries(DATA.stars)) {
    star[name] = column.codes ? column.names[column.codes[row]] || null : column[row];
  }
  // The lpv model adopts no period of its own.
  if (star.prob_lpv > 0.5) star.period = star.best_period;
  return star;
});
DATA.curves.rows.forEach((row, curve) => (STARS[row].curve = curve));

const state = {
  tab: "overview",
  chips: new Map(), // What a filter is on, to its caption and test.
  sort: "row",
  descending: false,
  matching: STARS, // The stars that pass the filters, in order.
  listed: STARS, // Those of them that the gallery or the table has.
  current: null,
};

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function swatch(className, colour) {
  const element = make("span", { className });
  element.style.background = colour;
  return element;
}

const card = (title, ...children) =>
  make("div", { className: "card" }, make("h2", {}, title), ...children);
const hint = (text) => make("p", { className: "hint" }, text);
const whole = (count) => count.toLocaleString("en");
const percent = (share) => (share == null ? "-" : `${(100 * share).toFixed(1)}%`);
const significant = (value, digits) => String(Number(value.toPrecision(digits)));

function sorted(values) {
  return Float64Array.from(values).sort();
}

/** The ends of a scale for these values: all of them with a margin, less any far strays. */
function extent(values, strays = 0.002) {
  const ordered = sorted(values);
  const skip = ordered.length > 30 ? Math.ceil(strays * ordered.length) : 0;
  const [low, high] = [ordered.at(skip), ordered.at(-1 - skip)];
  const near = ordered.filter((v) => v >= low - (high - low) / 2 && v <= high + (high - low) / 2);
  const margin = 0.06 * (near.at(-1) - near[0]) || 0.1;
  return [near[0] - margin, near.at(-1) + margin];
}
