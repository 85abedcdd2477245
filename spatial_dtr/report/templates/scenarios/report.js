// The scenarios' report: the chosen scenario against the base, on the maps, in the table and by zone.
"use strict";

const [{ shared, scenarios }, chooser] = [readData("zone-data"), one("#scenario")];
const browser = new ZoneBrowser(one("#where"), readData("outlines"));

function showScenario() {
  const { figures, tally } = scenarios[chooser.selectedIndex];
  browser.show({ ...shared, figures: { ...shared.figures, ...figures } });
  one("#tally").textContent = tally;
  all(".scenario-name").forEach((place) => (place.textContent = chooser.selectedOptions[0].text));
}

chooser.addEventListener("change", showScenario);
addEventListener("change", () => fitTables()); // after every script has shown the scenario's tables
showScenario();
browser.printTableIn(one("#all-zones"));
