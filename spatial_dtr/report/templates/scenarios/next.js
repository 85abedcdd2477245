// What the sum that a reader names would buy. report/scenarios/next_data.py describes the data.
"use strict";

class NextPurchases {
  constructor(data, zones) {
    const [field, slider, answer] = ["#next-sum", "#next-slider", "#next-answer"].map((id) => one(id));
    Object.assign(this, { data, zones, answer, words: answer.dataset, table: one("#purchases") });
    slider.max = data.most / data.unit;
    field.value = slider.value = Number((data.first / data.unit).toPrecision(2));
    const show = () => this.show(Number(field.value) * data.unit);
    field.addEventListener("input", () => {
      slider.value = Number(field.value);
      show();
    });
    slider.addEventListener("input", () => {
      field.value = Number(Number(slider.value).toPrecision(3));
      show();
    });
    show();
  }

  // The share of each step that `sum` pays for. Whole bales leave a plan a little off its budget.
  shares(sum) {
    const { cost, cumulative_cost: reached } = this.data.steps;
    const shares = reached.filter((each) => each <= sum * (1 + 1e-4)).map(() => 1);
    const [next, left] = [shares.length, sum - (reached[shares.length - 1] ?? 0)];
    return cost[next] > 0 && left > sum * 1e-4 ? [...shares, Math.min(left / cost[next], 1)] : shares;
  }

  // Each zone's steps added up, with the words of its last one.
  byZone(sum) {
    const { steps, outcomes, interventions } = this.data;
    const rows = new Map();
    this.shares(sum).forEach((share, n) => {
      const zone = steps.zone[n];
      const row = { ...rows.get(zone), zone, share, gains: steps.gains[n], loses: steps.loses[n] };
      for (const key of ["cost", ...outcomes, ...Object.keys(interventions)]) row[key] = (row[key] ?? 0) + share * steps[key][n];
      rows.set(zone, row);
    });
    return [...rows.values()];
  }

  show(sum) {
    const rows = sum > 0 ? this.byZone(sum) : [];
    const listed = rows.filter(({ gains, loses }) => gains || loses);
    const hasLosses = listed.some(({ loses }) => loses);
    this.answer.textContent = sum > 0 ? this.sentences(sum, rows).filter(Boolean).join(" ") : this.words.empty;
    one("#next-loses").hidden = !hasLosses;
    this.table.tBodies[0].replaceChildren(...listed.map((row) => this.row(row, hasLosses)));
    this.table.hidden = !listed.length;
    fitTable(this.table);
  }

  sentences(sum, rows) {
    const { data, words } = this;
    const total = (key) => rows.reduce((before, row) => before + row[key], 0);
    const gainers = rows.filter(({ gains }) => gains);
    const people = gainers.reduce((before, { zone }) => before + (data.people?.[zone] ?? 0), 0);
    const changes = Object.keys(data.interventions)
      .filter((key) => Math.round(total(key)))
      .sort((a, b) => total(b) - total(a))
      .map((key) => `${data.interventions[key]} ${total(key) > 0 ? "+" : ""}${UNITS.rounded(total(key))}`);
    return [
      sum > data.most * 1.005 && words.beyond,
      fillIn(words.text, Object.fromEntries(data.outcomes.map((key) => [key, this.text(key, total(key))]))),
      fillIn(words.zones, { zones: UNITS.whole(gainers.length), people: UNITS.rounded(people) }),
      changes.length && fillIn(words.spending, { changes: changes.join(words.joint) }),
    ];
  }

  text(key, value) {
    if (key.endsWith("_averted")) return UNITS.count(value);
    return key === "cost" && this.data.unit === 1 ? UNITS.whole(value) : UNITS.points(value);
  }

  zoneName(zone) {
    const { names, provinces } = this.zones;
    return provinces ? `${names[zone]}, ${provinces[zone]}` : zoneLabel(this.zones, zone);
  }

  row(row, hasLosses) {
    const isPart = row.gains && row.share < 0.995;
    const gains = isPart ? fillIn(this.words.part, { what: row.gains, share: UNITS.percent(row.share) }) : row.gains;
    const line = element("tr");
    line.append(element("td", this.zoneName(row.zone)), element("td", gains, { className: "text" }));
    line.append(element("td", row.loses, { className: "text", hidden: !hasLosses }));
    line.append(...["cost", ...this.data.outcomes].map((key) => element("td", this.text(key, row[key]), { className: "n" })));
    return line;
  }
}

if (one("#next-sum")) new NextPurchases(readData("next-data"), readData("zone-data").shared);
