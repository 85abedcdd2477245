// map.html: one large map of a plan.
"use strict";

const [data, outlines, controls] = [readData("zone-data"), readData("outlines"), one(".controls")];
const layerMap = new LayerMap(zone_map, outlines, controls);
const draw = () => layerMap.show(slider.figuresOf(data), data.maps[0]);
const slider = new YearSlider(controls, draw);
countUnmapped(controls, outlines);
draw();

const [search, count, finder] = [one("#search"), one("#matches"), new ZoneFinder(data)];
one("#zone-names").append(...data.ids.map((_, zone) => new Option(zoneLabel(data, zone))));
search.setAttribute("list", "zone-names");
search.addEventListener("change", () => {
  const { matches, found } = finder.find(search.value);
  const shown = matches.filter((match) => match !== NO_MATCH).length;
  count.textContent = found === null && search.value ? fillIn(count.dataset.text, { shown, total: matches.length }) : "";
  layerMap.pointAt(found);
});
