// Linked maps and a table of zones. Choosing a zone in either opens its panel.
"use strict";

// `showZone` fills the panel. Returns the maps, if the zones have shapes.
function browseZones(atlas, showZone) {
  function chooseZone(zone) {
    one("#zone").hidden = false;
    one("#zone-name").textContent = zoneLabel(atlas, zone);
    showZone(zone);
    zoneMaps.forEach((map) => map.highlight(zone));
    all("#zones tbody tr").forEach((row) => row.classList.toggle("chosen", +row.dataset.zone === zone));
    one("#zone").scrollIntoView({ block: "nearest" });
  }

  const zoneMaps = all(".map-panel").map((panel) => {
    // The wheel, and one finger on a phone, go on scrolling the page.
    const options = { zoomSnap: 0, attributionControl: false, scrollWheelZoom: false, dragging: !L.Browser.mobile };
    return new ZoneMap(L.map(one(".map", panel), options), panel, atlas, chooseZone);
  });
  if (zoneMaps.length) linkViews(zoneMaps.map(({ map }) => map));

  makeSearchable(one("#zones"), one("#search"), one("#matches"));
  makeSortable(one("#zones"));
  one("#zones tbody").addEventListener("click", ({ target }) => {
    const row = target.closest("tr");
    if (row) chooseZone(+row.dataset.zone);
  });

  // On paper the long table goes last.
  addEventListener("beforeprint", () => one("#all-zones").append(one("#zones")));
  addEventListener("afterprint", () => one("#zone-list").append(one("#zones")));
  return zoneMaps;
}
