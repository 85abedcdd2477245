// The zone browser: linked maps, a year slider, a table, and the panel of the zone chosen in either.
"use strict";

class ZoneBrowser {
  // `root` holds the macro `browser` of map_parts.jinja. `outlines` may be null.
  // `onChoose(zone)` is called with a position among the data's ids, which `chosen` also holds.
  constructor(root, outlines, onChoose = () => {}) {
    Object.assign(this, { root, onChoose, data: null, chosen: null, maps: [] });
    this.slider = new YearSlider(root, () => this.draw());
    this.table = new ZoneTable(root, (zone) => this.choose(zone));
    this.panel = new ZonePanel(one("#zone", root));
    this.setOutlines(outlines);
  }

  // For other zones. Follow it with `show`.
  setOutlines(outlines) {
    this.maps.forEach((map) => map.remove());
    all("[data-needs-map]", this.root).forEach((part) => (part.hidden = !outlines));
    all("[data-no-map]", this.root).forEach((part) => (part.hidden = Boolean(outlines)));
    this.maps = (outlines ? all(".map-panel", this.root) : []).map((panel) => {
      // The wheel, and one finger on a phone, go on scrolling the page.
      const options = { zoomSnap: 0, attributionControl: false, scrollWheelZoom: false, dragging: !L.Browser.mobile };
      return new LayerMap(L.map(one(".map", panel), options), outlines, panel, (zone) => this.choose(zone, false));
    });
    if (!outlines) return;
    linkViews(this.maps.map(({ map }) => map));
    countUnmapped(this.root, outlines);
  }

  // Show other data. The zone, year, layers, order and search that the reader chose all stay.
  show(data) {
    const zone = data.ids.indexOf(this.data?.ids[this.chosen]);
    Object.assign(this, { data, chosen: zone < 0 ? null : zone });
    this.draw();
  }

  // Open a zone's panel, and bring the zone into view. Null closes the panel.
  choose(zone, movesMaps = true) {
    this.chosen = zone;
    this.showChosen();
    this.onChoose(zone);
    if (zone === null) return;
    if (movesMaps) this.maps[0]?.reveal(zone);
    this.table.reveal(zone);
    this.panel.root.scrollIntoView({ block: "nearest" });
  }

  draw() {
    this.figures = this.slider.figuresOf(this.data);
    this.maps.forEach((map, n) => map.show(this.figures, this.data.maps[n]));
    this.table.show(this.figures);
    this.showChosen();
  }

  showChosen() {
    [...this.maps, this.table].forEach((part) => part.highlight(this.chosen));
    this.panel.show(this.figures, this.chosen);
  }

  // On paper the long table goes to `place`, at the end of the page.
  printTableIn(place) {
    const { table, list } = this.table;
    addEventListener("beforeprint", () => place.append(table));
    addEventListener("afterprint", () => list.append(table));
  }
}
