// Axes and points on a canvas. A scale is {range, label, log}; a logarithmic one is given logs.

function ticksOf({ range, log }, most) {
  const [low, high] = [Math.min(...range), Math.max(...range)];
  if (log && high - low > 1) {
    const every = Math.ceil((high - low) / most);
    const leading = high - low < 3 ? [1, 3] : [1];
    const ticks = [];
    for (let power = Math.floor(low); power <= high; power += every) {
      ticks.push(...leading.map((digit) => power + Math.log10(digit)));
    }
    return ticks.filter((at) => at >= low && at <= high).map((at) => [at, significant(10 ** at, 2)]);
  }
  const [from, to] = log ? [10 ** low, 10 ** high] : [low, high];
  const unit = 10 ** Math.floor(Math.log10((to - from) / most));
  const step = unit * [1, 2, 5, 10].find((factor) => (to - from) / (unit * factor) <= most);
  const digits = Math.min(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)), 20);
  return Array.from({ length: most + 1 }, (_, i) => (Math.ceil(from / step) + i) * step)
    .filter((value) => value <= to)
    .map((value) => [log ? Math.log10(value) : value, value.toFixed(digits)]);
}

class Chart {
  constructor(canvas, x, y, { small = false, bare = false } = {}) {
    const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
    Object.assign(canvas, { width: width * ratio, height: height * ratio });
    const pen = canvas.getContext("2d");
    pen.scale(ratio, ratio);
    pen.font = `${small ? 10 : 12}px system-ui, sans-serif`;
    const [left, bottom] = bare ? [4, height - 4] : small ? [36, height - 15] : [60, height - 36];
    const box = { left, right: width - (small ? 8 : 16), top: 4, bottom };
    const place = ([a, b], from, to) => (value) => from + ((value - a) / (b - a)) * (to - from);
    Object.assign(this, { pen, box });
    this.x = place(x.range, box.left, box.right);
    this.y = place(y.range, box.bottom, box.top);
    if (!bare) this.drawAxes(x, y, small);
    pen.beginPath();
    pen.rect(box.left, box.top, box.right - box.left, box.bottom - box.top);
    pen.clip();
  }

  drawAxes(x, y, small) {
    const { pen, box } = this;
    const [width, height] = [box.right - box.left, box.bottom - box.top];
    Object.assign(pen, { fillStyle: "#444", strokeStyle: "#888", textBaseline: "middle" });
    pen.strokeRect(box.left, box.top, width, height);
    pen.textAlign = "center";
    for (const [at, text] of ticksOf(x, small ? 4 : 7)) {
      pen.fillRect(this.x(at) - 0.5, box.bottom - 4, 1, 4);
      pen.fillText(text, this.x(at), box.bottom + (small ? 8 : 10));
    }
    pen.fillText(x.label ?? "", box.left + width / 2, box.bottom + 27);
    pen.textAlign = "right";
    for (const [at, text] of ticksOf(y, height < 150 ? 5 : 7)) {
      pen.fillRect(box.left, this.y(at) - 0.5, 4, 1);
      pen.fillText(text, box.left - 4, this.y(at), box.left - (small ? 4 : 20));
    }
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "center";
    pen.fillText(y.label ?? "", -box.top - height / 2, 8);
    pen.restore();
  }

  dot(x, y, colour, radius, opacity = 0.8) {
    const { pen } = this;
    Object.assign(pen, { fillStyle: colour, globalAlpha: opacity });
    pen.beginPath();
    pen.arc(this.x(x), this.y(y), radius, 0, 2 * Math.PI);
    pen.fill();
  }

  line(points, colour) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: colour, globalAlpha: 1 });
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(this.x(x), this.y(y));
    pen.stroke();
  }

  text(x, y, words) {
    Object.assign(this.pen, { fillStyle: "#666", globalAlpha: 1, textAlign: "center" });
    this.pen.fillText(words, this.x(x), this.y(y));
  }
}

/** Says in the middle of a canvas why it is empty. */
function blank(canvas, words) {
  const unit = { range: [0, 1] };
  new Chart(canvas, unit, unit, { bare: true }).text(0.5, 0.5, words);
}
