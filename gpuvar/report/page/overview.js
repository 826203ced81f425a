// The counts and the diagrams.

const RADIANS = Math.PI / 180;
const NEEDS_STARS = "Needs colours and distances: give --stars";
const PERIOD = { of: (star) => logOf(star.period), label: "Period (d)", log: true };
const logOf = (value) => (value > 0 ? Math.log10(value) : NaN);
const column = (name, label, more) => ({ of: (star) => star[name] ?? NaN, label, ...more });

function showCounts() {
  const groupOfType = new Map(STARS.map((star) => [star.type, star.group]));
  for (const [name, counts] of Object.entries(DATA.counts).filter(([, found]) => found.length)) {
    const bars = counts.map(([value, count]) => {
      const bar = swatch("bar", colourOf(name === "type" ? groupOfType.get(value) : value));
      bar.style.width = `${(100 * count) / counts[0][1]}%`;
      const onclick = () => addChip(name, `${name} ${value}`, (star) => star[name] === value);
      const cells = [make("span", {}, value), bar, make("span", {}, whole(count))];
      return make("button", { className: "count", onclick }, ...cells);
    });
    byId("counts").append(card(`By ${name}`, make("div", { className: "bars" }, ...bars)));
  }
  for (const [name] of DATA.counts.group ?? []) {
    byId("legend").append(make("span", {}, swatch("dot", colourOf(name)), name));
  }
}

/** Hammer's equal-area projection, with 12h in the middle and east to the left. */
function hammer(ra, dec) {
  const [across, up] = [(180 - ra) * RADIANS, dec * RADIANS];
  const scale = Math.sqrt(1 + Math.cos(up) * Math.cos(across / 2));
  return [(2 * Math.cos(up) * Math.sin(across / 2)) / scale, Math.sin(up) / scale];
}

function galacticPlane(longitude) {
  const [poleRa, poleDec, along] = [192.859, 27.128 * RADIANS, longitude * RADIANS];
  const ra = poleRa + Math.atan2(Math.sin(along), -Math.sin(poleDec) * Math.cos(along)) / RADIANS;
  return hammer(ra % 360, Math.asin(Math.cos(poleDec) * Math.cos(along)) / RADIANS);
}

function graticule(chart) {
  const steps = (from, to, step) =>
    Array.from({ length: (to - from) / step + 1 }, (_, i) => from + i * step);
  for (const ra of steps(0, 360, 60)) {
    chart.line(steps(-90, 90, 3).map((dec) => hammer(ra, dec)), "#ddd");
    if (ra % 360) chart.text(...hammer(ra, 1), `${ra / 15}h`);
  }
  for (const dec of steps(-60, 60, 30)) {
    chart.line(steps(0, 360, 5).map((ra) => hammer(ra, dec)), "#ddd");
    if (dec) chart.text(...hammer(345, dec), `${dec}°`);
  }
  for (const longitude of steps(0, 358, 2)) chart.dot(...galacticPlane(longitude), "#555", 0.7);
}

/** The whole sky, unless the stars fill only a small field. */
function skyMap() {
  const placed = STARS.filter((star) => star.ra != null && star.dec != null);
  const width = (name) => extent(placed.map((star) => star[name])).reduce((a, b) => b - a);
  const empty = "Needs positions: give --stars";
  if (placed.length && width("ra") < 60 && width("dec") < 40) {
    const x = column("ra", "RA (deg)", { reversed: true });
    return { title: "Sky", x, y: column("dec", "Dec (deg)"), empty };
  }
  const axis = (i, range) => ({
    of: ({ ra, dec }) => (ra == null || dec == null ? NaN : hammer((ra + 360) % 360, dec)[i]),
    range,
  });
  const [x, y] = [axis(0, [-2.03, 2.03]), axis(1, [-1.03, 1.03])];
  return { title: "Sky, with the Galactic plane dotted", x, y, empty, behind: graticule };
}

function diagrams() {
  const known = (name) => STARS.filter((star) => star[name] != null).length;
  const upwards = { reversed: true };
  const wesenheit = [["w_jk", "W(JK)"], ["w_rp", "W(RP)"]].filter(([name]) => has(name));
  return [
    {
      title: "Period and amplitude",
      x: PERIOD,
      y: { of: (star) => logOf(star.amplitude), label: "Amplitude (mag)", log: true },
      empty: "No star has a period and an amplitude",
    },
    skyMap(),
    ...(wesenheit.length ? wesenheit : [["w_jk", "W(JK)"]]).map(([name, label]) => ({
      title: `Period and Wesenheit magnitude ${label}`,
      x: PERIOD,
      y: column(name, `${label} (mag)`, upwards),
      empty: NEEDS_STARS,
    })),
    {
      title: "Colour and magnitude",
      x: known("j_k") > 2 * known("bp_rp") ? column("j_k", "J − Ks") : column("bp_rp", "BP − RP"),
      y: has("abs_g")
        ? column("abs_g", "Absolute G (mag)", upwards)
        : column("mean_mag", "Mean apparent magnitude", upwards),
      empty: NEEDS_STARS,
    },
  ];
}

/** A card with a point a star. Its `draw` shows the stars that pass the filters. */
function diagram({ title, x, y, empty, behind, colour = (star) => colourOf(star.group) }) {
  // In an order that is the same each time, and puts no class on top of the others.
  const points = STARS.map((star) => ({ star, x: x.of(star), y: y.of(star) }))
    .filter((point) => Number.isFinite(point.x + point.y))
    .sort((a, b) => ((a.star.row * 0.618034) % 1) - ((b.star.row * 0.618034) % 1));
  if (!points.length) return { element: card(title, hint(empty)), draw() {}, empty: true };
  const scale = (axis, name) => {
    const range = axis.range ?? extent(points.map((point) => point[name]), 0);
    return { ...axis, range: axis.reversed ? range.toReversed() : range };
  };
  const [canvas, scales] = [make("canvas"), [scale(x, "x"), scale(y, "y")]];
  const radius = Math.min(3.2, Math.max(1.1, 14 / points.length ** 0.27));
  let [chart, shown, corner] = [null, [], null];

  function draw() {
    const matching = new Set(state.matching);
    chart = new Chart(canvas, ...scales, { bare: behind === graticule });
    behind?.(chart);
    shown = points.filter((point) => matching.has(point.star));
    for (const p of points) if (!matching.has(p.star)) chart.dot(p.x, p.y, "#e8e8e8", radius);
    for (const p of shown) chart.dot(p.x, p.y, colour(p.star), radius, 0.7);
  }
  function nearest({ offsetX, offsetY }) {
    const away = (p) => Math.hypot(chart.x(p.x) - offsetX, chart.y(p.y) - offsetY);
    return shown.filter((p) => away(p) < 8).sort((a, b) => away(a) - away(b))[0]?.star;
  }
  const dragged = ({ offsetX, offsetY }) =>
    corner && Math.hypot(offsetX - corner.x, offsetY - corner.y) > 6;

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    const picture = chart.pen.getImageData(0, 0, canvas.width, canvas.height);
    corner = { x: event.offsetX, y: event.offsetY, picture };
  };
  canvas.onpointermove = (event) => {
    if (dragged(event)) {
      chart.pen.putImageData(corner.picture, 0, 0);
      chart.pen.strokeStyle = "#222";
      chart.pen.strokeRect(corner.x, corner.y, event.offsetX - corner.x, event.offsetY - corner.y);
    } else {
      const star = nearest(event);
      canvas.title = star ? `${star.id}: ${kindOf(star)}` : "";
    }
  };
  canvas.onpointerup = (event) => {
    const [isBox, from, star] = [dragged(event), corner, nearest(event)];
    corner = null;
    if (isBox) {
      const between = (at, a, b) => (at - a) * (at - b) <= 0;
      const inside = (s) =>
        between(chart.x(x.of(s)), from.x, event.offsetX) &&
        between(chart.y(y.of(s)), from.y, event.offsetY);
      addChip(title, `box in: ${title}`, inside);
    } else if (star) {
      openStar(star);
    }
  };
  return { element: card(title, canvas), draw };
}
