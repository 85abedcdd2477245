// map.html: one large map of a plan.
"use strict";

const [data, outlines, controls] = [readData("zone-data"), readData("outlines"), one(".controls")];
const layerMap = new LayerMap(zone_map, outlines, controls);
const draw = () => layerMap.show(slider.figuresOf(data), data.maps[0]);
const slider = new YearSlider(controls, draw);
countUnmapped(controls, outlines);
draw();
