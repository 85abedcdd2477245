// A map whose colours and texts come ready made, in one frame for each step of the slider.
"use strict";

const [atlas, slider, gapsKey] = [readData("atlas"), one("#year"), one("#gaps")];

function describe(zone) {
  const { label, texts } = atlas.frames[slider.value];
  const value = texts[zone] === null ? gapsKey.dataset.name : `${texts[zone]} ${atlas.unit}`.trim();
  return [zoneLabel(atlas, zone), label ? `${label}: ${value}` : value];
}

function showFrame() {
  const { label, fills, gaps } = atlas.frames[slider.value];
  zoneMap.paint((zone) => fills[zone] ?? atlas.noData);
  slider.ariaValueText = one("#frame").textContent = label;
  gapsKey.hidden = !gaps;
  one("span", gapsKey).textContent = fillIn(gapsKey.dataset.text, { gaps, total: fills.length });
}

const zoneMap = new ZoneMap(zone_map, atlas.outlines, describe);
slider.addEventListener("input", showFrame);
showFrame();
