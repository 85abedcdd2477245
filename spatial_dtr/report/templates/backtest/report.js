// The back-test's report: each fan chart shows the zone chosen above it.
"use strict";

function fanFrom(fans, origin, index, zone) {
  const start = fans.reported[zone][fans.years.indexOf(origin)] ?? null;
  const [y, low, high] = ["forecast", "low", "high"].map((key) => [start, ...fans[key][zone][index]]);
  return { style: 0, x: y.map((_, ahead) => origin + ahead), y, low, high };
}

for (const group of all("[data-fans]")) {
  const fans = readData(group.dataset.fans);
  all(".fan", group).forEach((panel, position) => {
    const chooser = one("select", panel);
    const show = (zone) =>
      charts.get(one(".chart", panel)).show([
        ...fans.origins.map((origin, index) => fanFrom(fans, origin, index, zone)),
        { style: 1, x: fans.years, y: fans.reported[zone] },
      ]);
    chooser.append(...fans.ids.map((_, zone) => new Option(zoneLabel(fans, zone))));
    chooser.selectedIndex = fans.examples[position];
    chooser.addEventListener("change", () => show(chooser.selectedIndex));
    show(chooser.selectedIndex);
  });
}
