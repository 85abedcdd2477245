// The chosen zone's panel: its facts, its charts, and the terms behind its priority.
"use strict";

class ZonePanel {
  constructor(root) {
    Object.assign(this, { root, charts: [] });
  }

  show(figures, zone) {
    const { root } = this;
    root.hidden = zone === null;
    if (zone === null) return;
    Object.assign(this, { figures, zone });
    const { data } = figures;
    one("#zone-name", root).textContent = zoneLabel(data, zone);
    one(".province", root).textContent = data.provinces?.[zone] ?? "";
    one(".statements", root).replaceChildren(...data.statements.map((key) => this.statement(key)));
    one(".facts", root).replaceChildren(...data.facts.map((key) => this.fact(key)));
    this.showTerms(data.terms);
    this.showCharts(data.charts);
  }

  slot(tag, key, properties) {
    const slot = element(tag, this.figures.text(key, this.zone), properties);
    slot.dataset.reason = key;
    if (this.figures.get(key).pending) slot.title = this.figures.data.words.pending;
    return slot;
  }

  statement(key) {
    const label = this.figures.label(key);
    const line = element("p", label && fillIn(this.figures.data.words.pair, { label, value: "" }));
    line.append(this.slot(label ? "strong" : "span", key, { id: `zone-${key}` }));
    return line;
  }

  fact(key) {
    const [fact, interval] = [element("div"), this.figures.interval(key, this.zone)];
    fact.append(element("dt", this.figures.label(key) + (interval && ` (${interval})`)), this.slot("dd", key));
    return fact;
  }

  // A series gives `y`, `low` and `high` by point and zone, or as the key of a yearly figure.
  showCharts(specs) {
    const { figures, zone } = this;
    const ofZone = (values) => (figures.get(values)?.values ?? values).map((point) => point[zone]);
    const lineOf = (series) => {
      const given = ["y", "low", "high"].filter((key) => key in series);
      return { ...series, ...Object.fromEntries(given.map((key) => [key, ofZone(series[key])])) };
    };
    const places = all(".zone-chart", this.root);
    places.forEach((place, n) => (place.hidden = n >= specs.length));
    specs.forEach((spec, n) => {
      places[n].id = spec.id;
      this.charts[n] ??= new Chart(places[n]);
      this.charts[n].replace({ ...spec, series: spec.series.map(lineOf), mark: figures.data.years[figures.year] });
    });
  }

  showTerms(terms) {
    const table = one(".terms table", this.root);
    table.parentElement.hidden = !terms;
    if (!terms) return;
    table.id = terms.id;
    table.caption.textContent = terms.caption ?? "";
    const headings = terms.headings.map((text, n) => element("th", text, { className: n ? "n" : "" }));
    table.tHead.rows[0].replaceChildren(...headings);
    const sizes = terms.rows.filter(({ bar }) => bar).map(({ keys }) => Math.abs(this.figures.value(keys[0], this.zone)));
    table.tBodies[0].replaceChildren(...terms.rows.map((term) => this.termRow(term, Math.max(1, ...sizes))));
    fitTable(table);
  }

  termRow({ label, meaning = "", keys, bar, total }, longest) {
    const row = element("tr");
    row.append(element(total ? "th" : "td", label, { title: meaning, colSpan: total ? 2 : 1 }));
    if (bar) {
      const value = this.figures.value(keys[0], this.zone);
      const [span, width] = [element("span", "", { className: value < 0 ? "lowers" : "raises" }), (50 * Math.abs(value)) / longest];
      Object.assign(span.style, { width: `${width}%`, marginLeft: `${value < 0 ? 50 - width : 50}%` });
      row.appendChild(element("td", "", { className: "bar" })).append(span);
    }
    row.append(...keys.map((key) => this.slot(total ? "th" : "td", key, { className: "n" })));
    return row;
  }
}
