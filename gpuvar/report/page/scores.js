// The result against the labels.

const OUTCOMES = { right: "#0072b2", halved: "#e69f00", doubled: "#009e73", other: "#d55e00" };
const isMisclassified = (star) => star.expected != null && star.expected !== star.given;

function grid(header, rows) {
  const line = (tag, cells) =>
    make("tr", {}, ...cells.map((cell) => (cell instanceof Node ? cell : make(tag, {}, cell))));
  return make("table", {}, line("th", header), ...rows.map((cells) => line("td", cells)));
}

function confusionCard({ by_group: rows, stars, right, macro_f1: f1 }) {
  const answers = Object.keys(Object.values(rows)[0].given);
  const cell = (expected, given, count, total) => {
    if (!count) return "";
    const test = (star) => star.expected === expected && star.given === given;
    const onclick = () => addChip("confusion", `${expected} called ${given}`, test, "gallery");
    const element = make("td", { className: "cell", onclick }, whole(count));
    const ink = expected === given ? "0 114 178" : "213 94 0";
    element.style.background = `rgb(${ink} / ${0.06 + 0.5 * Math.sqrt(count / total)})`;
    return element;
  };
  const lines = Object.entries(rows).map(([name, row]) => [
    name,
    ...answers.map((answer) => cell(name, answer, row.given[answer], row.stars)),
    percent(row.recall),
    percent(row.precision),
  ]);
  return card(
    `Class right: ${percent(right)} of ${whole(stars)} stars; macro F1 ${f1.toFixed(3)}`,
    hint("The label (rows) against the result (columns). Click a count to see its stars."),
    grid(["", ...answers, "recall", "precision"], lines),
  );
}

function calibration(bins) {
  const canvas = make("canvas");
  function draw() {
    const range = [-0.02, 1.03];
    const x = { range, label: "Probability given" };
    const chart = new Chart(canvas, x, { range, label: "Share that is right" });
    chart.line([[0, 0], [1, 1]], "#bbb");
    for (const { probability, right, stars } of bins) {
      // Wilson's interval, at one sigma.
      const middle = (right * stars + 0.5) / (stars + 1);
      const half = Math.sqrt(right * (1 - right) * stars + 0.25) / (stars + 1);
      chart.line([[probability, middle - half], [probability, middle + half]], "#0072b2");
      chart.dot(probability, right, "#0072b2", 4, 1);
    }
  }
  const about = hint("Honest probabilities lie on the diagonal. The bars are one sigma.");
  return { element: card("Calibration", about, canvas), draw };
}

function periodCard({ by_label: rows, stars, right, within_factor_2: near }) {
  const shares = ["right", "halved", "doubled", "within_factor_2"];
  const lines = Object.entries(rows).map(([name, row]) => [
    name,
    whole(row.stars),
    ...shares.map((share) => percent(row[share])),
  ]);
  return card(
    `Period right: ${percent(right)} of ${whole(stars)} stars; ${percent(near)} up to a factor 2`,
    hint("best_period within 0.1% of the label's, or 10% above 50 d."),
    grid(["label", "stars", "right", "halved", "doubled", "up to a factor 2"], lines),
  );
}

function periodAgreement() {
  const scored = (star) => (star.period_outcome ? star.known_period : NaN);
  const view = diagram({
    title: "Period agreement",
    x: { of: (star) => logOf(scored(star)), label: "The label's period (d)", log: true },
    y: { of: (star) => logOf(star.best_period), label: "best_period (d)", log: true },
    empty: "No listed star has both periods",
    colour: (star) => OUTCOMES[star.period_outcome],
  });
  const keys = Object.entries(OUTCOMES).flatMap(([name, ink]) => [swatch("dot", ink), `${name} `]);
  view.element.append(make("p", { className: "hint" }, ...keys));
  return view;
}

function scoreViews() {
  const { groups, calibration: bins, periods } = DATA.scores;
  const fixed = (element) => ({ element, draw() {} });
  return [
    ...(groups ? [fixed(confusionCard(groups)), calibration(bins)] : []),
    ...(periods ? [fixed(periodCard(periods)), periodAgreement()] : []),
  ];
}
