// The zones' figures in the year of the slider. report/plan/zone_data.py describes the data.
"use strict";

class Figures {
  // `year` is a position among the data's years.
  constructor(data, year) {
    Object.assign(this, { data, year });
  }

  get(key) {
    return this.data.figures[key];
  }

  label(key) {
    const { label, yearly } = this.get(key);
    return yearly ? `${label}, ${this.data.years[this.year]}` : label;
  }

  // Null where it is pending or unknown.
  value(key, zone) {
    const { values, yearly } = this.get(key);
    return values?.[yearly ? this.year : 0][zone] ?? null;
  }

  text(key, zone) {
    const [{ unit, pending }, value] = [this.get(key), this.value(key, zone)];
    return pending ? "…" : value === null ? "–" : UNITS[unit](value);
  }

  // Empty where the figure has none.
  interval(key, zone) {
    const [low, high] = (this.get(key).interval ?? []).map((end) => this.text(end, zone));
    return low ? fillIn(this.data.words.interval, { low, high }) : "";
  }
}

class YearSlider {
  constructor(root, onMove) {
    Object.assign(this, { input: one("#year", root), status: one("#year-status", root) });
    this.input.addEventListener("input", () => {
      this.wanted = Number(this.input.value);
      onMove();
    });
  }

  // The figures of the year that the reader chose, or of the nearest one that `data` have.
  figuresOf(data) {
    const { input, status } = this;
    const [min, max] = [data.years[0], data.years.at(-1)];
    Object.assign(input, { min, max, hidden: min === max });
    input.value = this.wanted ?? min;
    const year = input.value - min;
    input.ariaValueText = status.textContent = data.statuses[year];
    status.className = year && data.later_expected ? "expected" : "decision";
    return new Figures(data, year);
  }
}
