// A star's points, in time or folded, and the periods at which it can be folded.

function unpack(text, Type) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return new Type(bytes.buffer);
}

const PACKED = {
  time: unpack(DATA.curves.time.codes, Uint32Array),
  mag: unpack(DATA.curves.mag.codes, Uint16Array),
  band: unpack(DATA.curves.band, Uint8Array),
};
const OTHER_PERIODS = Object.keys(DATA.stars).filter((name) => /_period$|^period_\d/.test(name));

/** Each band is moved to the median of that with most points, as in the figures. */
function pointsOf({ curve }) {
  const { offsets, in_magnitudes: inMagnitudes } = DATA.curves;
  const own = (name) => PACKED[name].subarray(offsets[curve], offsets[curve + 1]);
  const values = (name) => {
    const { low, step } = DATA.curves[name];
    return Array.from(own(name), (code) => low[curve] + step[curve] * code);
  };
  const [time, mag, band] = [values("time"), values("mag"), own("band")];
  const bands = [...new Set(band)]
    .map((code) => [code, sorted(mag.filter((_, i) => band[i] === code))])
    .sort(([, a], [, b]) => b.length - a.length);
  const medians = new Map(bands.map(([code, mags]) => [code, mags[mags.length >> 1]]));
  const [sign, main] = [inMagnitudes[curve] ? 1 : -1, medians.get(bands[0][0])];
  const brightness = mag.map((value, i) => sign * (value - medians.get(band[i]) + main));
  return { time, brightness, band, bands: [...medians.keys()], isFlux: sign < 0 };
}

/** Folded at `period`, or in time if that is null. */
function drawCurve(canvas, star, period, small = false) {
  if (star.curve == null) return blank(canvas, "This star's curve is not in the report");
  const { time, brightness, band, isFlux } = pointsOf(star);
  const range = isFlux ? extent(brightness) : extent(brightness).reverse();
  const y = { range, label: small ? "" : isFlux ? "Difference flux" : "Magnitude" };
  const epoch = star.epoch ?? time[0];
  const across = time.map((t) => (period ? ((((t - epoch) / period) % 1) + 1) % 1 : t - time[0]));
  const label = period ? "Phase" : `Days from ${time[0].toFixed(1)}`;
  const x = { range: period ? [-0.5, 1.5] : extent(across), label: small ? "" : label };
  const chart = new Chart(canvas, x, y, { small });
  const radius = Math.min(2.4, Math.max(0.8, 8 / time.length ** 0.27)) * (small ? 0.75 : 1);
  across.forEach((at, i) => {
    const colour = DATA.curves.band_colours[band[i]];
    // A stray stays in sight, on the frame.
    const up = Math.min(Math.max(brightness[i], Math.min(...range)), Math.max(...range));
    chart.dot(at, up, colour, radius);
    if (period) chart.dot(at < 0.5 ? at + 1 : at - 1, up, colour, radius);
  });
}

/** [name, period] for the result's periods, the label's and the Lomb-Scargle peaks, each once. */
function candidatesOf(star) {
  const peaks = star.curve == null ? [] : DATA.curves.peaks[star.curve];
  const caption = (name) => (name === "known_period" ? "label" : name.replace(/_period$/, ""));
  const all = [
    ["period", star.period],
    ...OTHER_PERIODS.map((name) => [caption(name), star[name]]),
    ...peaks.map((period, i) => [`LS ${i + 1}`, period]),
  ].filter(([, period]) => period > 0);
  const repeats = (period, i) => all.slice(0, i).some(([, p]) => Math.abs(p / period - 1) < 1e-5);
  return all.filter(([, period], i) => !repeats(period, i));
}
