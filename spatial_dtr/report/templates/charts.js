// Line and scatter charts in SVG, drawn at the width that they are given.
// An axis has a `unit` (a key of UNITS, or null for no ticks), and may have a `label` and values to
// `include`. A series has `x`, `y` and `colour`, and may have `dash`, `width`, `dots`, their `size`, `scatter`, and
// `shaded` with `low` and `high`. Null values are left out. The unit "measure" suits any scale.
"use strict";

function svgNode(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function scaleFor(axis, values, start, end, pixelsPerTick) {
  const known = [...values.filter((value) => value !== null), ...(axis.include ?? [])];
  const isYear = axis.unit === "year";
  let [low, high] = [Math.min(...known), Math.max(...known)];
  const size = Math.max(-low, high);
  // The finest step is the last digit that the unit's format shows.
  const digit = Math.min(0.001, 10 ** (Math.floor(Math.log10(size || 1)) - 1));
  const finest = isYear ? 1 : axis.unit === "measure" ? size / 1e4 || 1 : digit;
  const least = isYear ? 1 : 4 * finest;
  const rough = Math.max(high - low, least) / Math.max(2, Math.abs(end - start) / pixelsPerTick);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(axis.unit === "measure" ? 0 : finest, [1, 2, 5, 10].find((n) => n * power >= rough) * power);
  if (isYear) [low, high] = [low - 0.3, high + 0.3];
  else [low, high] = [Math.floor(low / step) * step, Math.max(high, low + least) + step / 10];
  const ticks = [];
  for (let n = Math.ceil(low / step - 1e-9); n * step <= high; n++) ticks.push(n * step);
  const at = (value) => +(start + ((value - low) / (high - low)) * (end - start)).toFixed(1);
  return { at, ticks: axis.unit ? ticks : [], format: UNITS[axis.unit] };
}

function drawSeries(svg, series, x, y) {
  const points = (values) =>
    series.x.flatMap((value, i) => (values[i] === null ? [] : `${x.at(value)} ${y.at(values[i])}`));
  const line = points(series.y);
  if (!line.length) return;
  const pen = { stroke: series.colour, fill: "none", "stroke-width": series.width ?? 2 };
  if (series.shaded) {
    const d = `M${[...points(series.low), ...points(series.high).reverse()].join("L")}Z`;
    svgNode(svg, "path", { ...pen, d, fill: series.colour, opacity: 0.18 });
  }
  if (!series.scatter) {
    svgNode(svg, "path", { ...pen, d: `M${line.join("L")}`, "stroke-dasharray": series.dash ?? "none" });
  }
  if (series.dots || series.scatter || line.length === 1) {
    const d = line.map((point) => `M${point}h0`).join("");
    const size = series.size ?? (line.length > 500 ? 2 : 5);
    const opacity = series.scatter ? 0.6 : 1;
    svgNode(svg, "path", { ...pen, d, opacity, "stroke-width": size, "stroke-linecap": "round" });
  }
}

function keyOf({ label, colour, shaded, size, width = 2, dash = "none" }) {
  const entry = element("li");
  const svg = svgNode(entry, "svg", { width: 26, height: 12, "aria-hidden": true });
  if (shaded) svgNode(svg, "rect", { width: 26, height: 12, fill: colour, opacity: 0.18 });
  if (size) svgNode(svg, "circle", { cx: 13, cy: 6, r: 5, fill: colour });
  else svgNode(svg, "path", { d: "M0 6H26", stroke: colour, "stroke-width": width, "stroke-dasharray": dash });
  entry.append(` ${label}`);
  return entry;
}

class Chart {
  // `figure` is an empty <figure>, or one that the macro `chart` has filled.
  constructor(figure) {
    this.caption = one("figcaption", figure) ?? figure.appendChild(element("figcaption"));
    this.plot = figure.appendChild(element("div", "", { className: "plot", role: "img" }));
    this.key = figure.appendChild(element("ul", "", { className: "key" }));
    this.replace(JSON.parse(one("script", figure)?.textContent ?? '{"series": []}'));
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.plot);
  }

  // Draw another chart: axes `x` and `y`, `series`, and optionally a `title`, a `shape` (height
  // over width) and a value of x to `mark` with a line.
  replace(spec) {
    this.spec = { shape: 0.62, ...spec };
    this.plot.ariaLabel = this.caption.textContent = spec.title ?? this.caption.textContent;
    this.key.replaceChildren(...spec.series.filter(({ label }) => label).map(keyOf));
    this.series = spec.series.filter((series) => series.x);
    this.draw();
  }

  // Draw other series on the same axes. `style` is the position of one of the chart's own.
  show(series) {
    this.series = series.map((values) => ({ ...this.spec.series[values.style], ...values }));
    this.draw();
  }

  draw() {
    const { spec, series } = this;
    if (!series.length) return this.plot.replaceChildren();
    const width = this.plot.clientWidth;
    if (!width) return;
    const height = Math.round(Math.min(width * spec.shape, 340));
    const [top, bottom] = [8, height - (spec.x.label ? 40 : 22)];
    const heights = series.flatMap((s) => (s.shaded ? [...s.y, ...s.low, ...s.high] : s.y));
    const y = scaleFor(spec.y, heights, bottom, top, 36);
    const margin = Math.max(spec.y.unit ? 44 : 14, ...y.ticks.map((tick) => 8 * y.format(tick).length + 4));
    const [left, right] = [margin + (spec.y.label ? 14 : 0), width - 16];
    const x = scaleFor(spec.x, series.flatMap((s) => s.x), left, right, spec.x.unit === "measure" ? 60 : 48);
    this.plot.replaceChildren();
    const svg = svgNode(this.plot, "svg", { viewBox: `0 0 ${width} ${height}` });
    const write = (text, attributes) => svgNode(svg, "text", { "text-anchor": "middle", ...attributes }, text);
    for (const tick of y.ticks) {
      svgNode(svg, "path", { d: `M${left} ${y.at(tick)}H${right}`, stroke: "#e4e4e4" });
      write(y.format(tick), { x: left - 6, y: y.at(tick) + 4, "text-anchor": "end" });
    }
    for (const tick of x.ticks) {
      svgNode(svg, "path", { d: `M${x.at(tick)} ${bottom}v4`, stroke: "#999" });
      write(x.format(tick), { x: x.at(tick), y: bottom + 17 });
    }
    svgNode(svg, "path", { d: `M${left} ${bottom}H${right}`, stroke: "#999" });
    write(spec.x.label, { x: (left + right) / 2, y: height - 4 });
    write(spec.y.label, { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` });
    if ("mark" in spec) svgNode(svg, "path", { d: `M${x.at(spec.mark)} ${top}V${bottom}`, class: "mark" });
    for (const each of series) drawSeries(svg, each, x, y);
  }
}

const charts = new Map(all(".chart").map((figure) => [figure, new Chart(figure)]));
