// Zones on Leaflet maps.
"use strict";

const BORDER = { color: "#6b7580", weight: 0.5 };
const CHOSEN_BORDER = { color: "#e6007e", weight: 3 };
const LEAST_PIXELS = 24; // across a zone that is brought into view
const UNKNOWN_FILL = "#d0d4d8";
// A legend's round numbers need no trailing zeros.
const TICK_UNITS = { tenthsPercent: "percent", prevalence: "percent", signedPoints: "points" };

function decodeRing(steps, { corner, cell }) {
  const points = [];
  for (let i = 0, x = 0, y = 0; i < steps.length; i += 2) {
    x += steps[i];
    y += steps[i + 1];
    points.push([corner[1] + y * cell, corner[0] + x * cell]);
  }
  return points;
}

function onRamp(value, { range: [low, high], colours }) {
  const position = Math.min(Math.max((value - low) / (high - low), 0), 1) * (colours.length - 1);
  const below = Math.min(Math.floor(position), colours.length - 2);
  const channel = (colour, start) => parseInt(colour.slice(start, start + 2), 16);
  const mix = (start) => {
    const [from, to] = [channel(colours[below], start), channel(colours[below + 1], start)];
    return Math.round(from + (to - from) * (position - below));
  };
  return `rgb(${[1, 3, 5].map(mix)})`;
}

// A scale is either a ramp of colours, or a `key` of labels and colours.
function colourOf(value, scale) {
  if (value === null) return UNKNOWN_FILL;
  return scale.key ? (scale.key.find(([label]) => label === value)?.[1] ?? scale.rare) : onRamp(value, scale);
}

function keyEntry([label, colour]) {
  const [entry, swatch] = [element("li", label), element("span")];
  swatch.style.background = colour;
  entry.prepend(swatch);
  return entry;
}

// The zones' shapes. `describe(zone)` gives the lines of a tooltip, whose first is its heading.
class ZoneMap {
  constructor(map, outlines, describe, onChoose = () => {}) {
    Object.assign(this, { map, describe, shapes: new Map() });
    outlines.zones.forEach((rings, zone) => {
      if (rings.length) this.addZone(zone, rings.map((steps) => decodeRing(steps, outlines)), onChoose);
    });
    const group = L.featureGroup([...this.shapes.values()]);
    this.bounds = group.getBounds();
    this.fit();
    group.addTo(map);
    this.shapes.forEach((shape, zone) => {
      shape.getElement().dataset.zone = zone;
      shape.getElement().tabIndex = -1;
    });
    // The map itself is a stop for the Tab key, and zooms with + and −.
    all(".leaflet-control-zoom a", map.getContainer()).forEach((button) => (button.tabIndex = -1));
    map.on("resize", () => this.fit());
    const measure = () => map.invalidateSize({ animate: false });
    this.observer = new ResizeObserver(measure);
    this.observer.observe(map.getContainer());
    this.printing = Object.assign(matchMedia("print"), { onchange: measure });
  }

  addZone(zone, points, onChoose) {
    // Leaflet's own smoothing treats each zone alone, which would open gaps.
    const shape = L.polygon(points, { ...BORDER, fillOpacity: 1, smoothFactor: 0, noClip: true });
    shape.bindTooltip(() => this.tooltip(zone), { sticky: true, opacity: 1, offset: [10, 0] });
    shape.on("click", () => onChoose(zone));
    this.shapes.set(zone, shape);
  }

  remove() {
    this.observer.disconnect();
    this.printing.onchange = null;
    this.map.remove();
  }

  fit() {
    const { x, y } = this.map.getSize();
    // A collapsed frame has no zoom that fits, and the next resize tries again.
    if (Math.min(x, y) > 20) this.map.fitBounds(this.bounds, { padding: [8, 8], animate: false });
    else this.map.setView(this.bounds.getCenter(), 0, { animate: false });
  }

  // Fill each zone with its colour, and bring an open tooltip up to date.
  paint(colourOfZone) {
    this.shapes.forEach((shape, zone) => {
      const fillColor = colourOfZone(zone);
      if (fillColor !== shape.options.fillColor) shape.setStyle({ fillColor });
      if (shape.isTooltipOpen()) shape.getTooltip().update();
    });
  }

  tooltip(zone) {
    const [box, [heading, ...lines]] = [element("div"), this.describe(zone)];
    box.append(element("strong", heading), ...lines.map((line) => element("div", line)));
    return box;
  }

  highlight(zone) {
    this.chosen?.setStyle(BORDER);
    this.chosen = this.shapes.get(zone)?.setStyle(CHOSEN_BORDER).bringToFront();
  }

  // Highlight a zone, bring it into view and open its tooltip. Null undoes that.
  pointAt(zone) {
    this.chosen?.closeTooltip();
    this.highlight(zone);
    this.reveal(zone);
    this.chosen?.openTooltip(this.chosen.getBounds().getCenter());
  }

  // Move to a zone that is out of sight, and zoom in on one that is too small to see.
  reveal(zone) {
    const bounds = this.shapes.get(zone)?.getBounds();
    if (!bounds) return;
    const [near, far] = [bounds.getSouthWest(), bounds.getNorthEast()].map((corner) => this.map.project(corner));
    const closer = Math.min(Math.max(0, Math.log2(LEAST_PIXELS / near.distanceTo(far))), 6);
    if (!closer && this.map.getBounds().contains(bounds)) return;
    const zoom = Math.min(this.map.getZoom() + closer, this.map.getBoundsZoom(bounds));
    this.map.setView(bounds.getCenter(), zoom, { animate: false });
  }
}

// A map of one of the `layers` of `Figures`. `controls` holds their chooser and the legend.
class LayerMap extends ZoneMap {
  constructor(map, outlines, controls, onChoose) {
    super(map, outlines, (zone) => this.linesOf(zone), onChoose);
    Object.assign(this, { controls, chooser: one(".layer", controls) });
    this.chooser.onchange = () => {
      this.wanted = this.chooser.value;
      this.repaint();
    };
  }

  // `usual` is the layer to show until the reader picks another.
  show(figures, usual) {
    this.figures = figures;
    const { layers } = figures.data;
    const options = layers.map((key) => new Option(figures.get(key).label, key));
    const listed = (each) => [...each].map(({ value, text }) => [value, text]).join();
    // An open list would close if it were made again.
    if (listed(options) !== listed(this.chooser.options)) this.chooser.replaceChildren(...options);
    this.chooser.value = layers.includes(this.wanted) ? this.wanted : usual;
    this.repaint();
  }

  repaint() {
    const { figures, controls, chooser } = this;
    const { unit, scale = { key: [[figures.data.words.pending, UNKNOWN_FILL]] } } = figures.get(chooser.value);
    this.paint((zone) => colourOf(figures.value(chooser.value, zone), scale));
    one(".kinds", controls).replaceChildren(...(scale.key ?? []).map(keyEntry));
    all(".ramp, .ticks", controls).forEach((part) => (part.hidden = !scale.range));
    if (!scale.range) return;
    const [[low, high], format] = [scale.range, UNITS[TICK_UNITS[unit] ?? unit]];
    const ticks = [0, 1, 2, 3, 4].map((n) => format(low + (n * (high - low)) / 4));
    one(".ramp", controls).style.background = `linear-gradient(to right, ${scale.colours})`;
    one(".ticks", controls).replaceChildren(...ticks.map((tick) => element("span", tick)));
  }

  linesOf(zone) {
    const { figures, figures: { data } } = this;
    const keys = data.layers.filter((key) => key === this.chooser.value || data.tooltip.includes(key));
    const lines = keys.map((key) => fillIn(data.words.pair, { label: figures.get(key).label, value: figures.text(key, zone) }));
    return [zoneLabel(data, zone), data.statuses[figures.year], ...lines];
  }
}

// Moving any of the maps moves the others.
function linkViews(maps) {
  let following = false;
  for (const leader of maps) {
    leader.on("moveend", () => {
      if (following) return;
      following = true;
      const others = maps.filter((map) => map !== leader);
      others.forEach((map) => map.setView(leader.getCenter(), leader.getZoom(), { animate: false }));
      following = false;
    });
  }
}

function countUnmapped(root, outlines) {
  const [note, count] = [one(".unmapped", root), outlines.zones.filter((rings) => !rings.length).length];
  note.textContent = count ? fillIn(note.dataset.text, { count }) : "";
}
