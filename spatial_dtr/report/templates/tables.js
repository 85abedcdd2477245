// The table of zones: sorted, searched, and one stop for the Tab key.
"use strict";

const setText = (node, text) => node.data === text || (node.data = text);
const BY_NAME = "";

class ZoneTable {
  // `onChoose(zone)` is called for a click on a row, and for Enter on a row or in the search box.
  constructor(root, onChoose) {
    const [table, search, count] = ["#zones", "#search", "#matches"].map((id) => one(id, root));
    Object.assign(this, { table, search, count, list: table.parentElement, body: table.tBodies[0], rows: [], found: null });
    this.collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
    table.addEventListener("click", ({ target }) => {
      const [heading, row] = [target.closest("th"), target.closest("tr[data-zone]")];
      if (heading || row) this.makeStop(one("button", heading ?? row));
      if (heading) this.sortBy(heading.dataset.key);
      if (row) onChoose(Number(row.dataset.zone));
    });
    table.addEventListener("keydown", (event) => this.move(event));
    search.addEventListener("input", () => {
      this.arrange();
      this.list.scrollTop = 0;
    });
    search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      if (this.found !== null) onChoose(this.found);
    });
  }

  show(figures) {
    const { ids, names, provinces, columns } = figures.data;
    const layout = JSON.stringify([ids, names, provinces, columns]);
    const [{ scrollTop }, hadFocus] = [this.list, this.table.contains(document.activeElement)];
    this.figures = figures;
    const isNew = layout !== this.layout;
    if (isNew) this.build();
    this.layout = layout;
    columns.forEach((key, column) => this.fillColumn(key, column));
    this.arrange();
    // Each try at a fit lays out every row, so one that still holds is kept.
    if (this.table.matches(".stacked")) labelCells(this.table);
    if (isNew || overflows(this.table)) fitTable(this.table);
    this.list.scrollTop = scrollTop;
    if (hadFocus) this.stop.focus({ preventScroll: true });
  }

  build() {
    const { ids, names, provinces, columns, words } = this.figures.data;
    const classOf = (key) => (key === BY_NAME ? "" : this.figures.get(key).unit === "text" ? `text ${key}` : "n");
    const button = (text) => element("button", text, { type: "button", tabIndex: -1 });
    this.headings = [BY_NAME, ...columns].map((key) => {
      const heading = element("th", "", { className: classOf(key), scope: "col" });
      heading.dataset.key = key;
      heading.append(button(words.zone));
      return heading;
    });
    const blank = element("tr");
    blank.append(...[BY_NAME, ...columns].map((key) => element("td", "", { className: classOf(key) })));
    this.rows = ids.map((id, zone) => {
      const row = blank.cloneNode(true);
      row.dataset.zone = zone;
      const [name, province] = [names[zone], provinces?.[zone]];
      const more = [id, province].filter((text) => text && text !== name && text !== `${province}/${name}`).join(", ");
      row.cells[0].append(button(name), " ", element("span", more, { className: "small" }));
      return row;
    });
    this.texts = columns.map((_, column) => this.rows.map((row) => row.cells[column + 1].appendChild(new Text())));
    this.finder = new ZoneFinder(this.figures.data);
    if (this.sorted?.length !== ids.length) this.sorted = ids.map((_, zone) => zone);
    this.order = [];
    this.table.tHead.rows[0].replaceChildren(...this.headings);
    this.stop = this.rows[this.stop?.closest("tr").dataset.zone]?.cells[0].firstChild;
  }

  fillColumn(key, column) {
    const { figures } = this;
    const heading = this.headings[column + 1];
    heading.firstChild.textContent = figures.label(key);
    heading.title = figures.get(key).pending ? figures.data.words.pending : "";
    this.texts[column].forEach((text, zone) => {
      setText(text, figures.text(key, zone));
      const interval = figures.interval(key, zone);
      if (interval && !text.nextSibling) text.after(element("span", " ", { className: "interval" }));
      if (text.nextSibling) setText(text.nextSibling.firstChild, ` ${interval}`);
    });
  }

  // The reader's order, while its column is there.
  get sort() {
    const { columns, sort } = this.figures.data;
    const isKept = this.wanted && [BY_NAME, ...columns].includes(this.wanted.key);
    return isKept ? this.wanted : { key: sort, ascending: false };
  }

  sortBy(key) {
    const isText = key === BY_NAME || this.figures.get(key).unit === "text";
    this.wanted = { key, ascending: key === this.sort.key ? !this.sort.ascending : isText };
    this.arrange();
    this.list.scrollTop = 0;
  }

  // Under a pending figure the rows stay as they are. Unknown values go last.
  sortZones() {
    const { figures, sort: { key, ascending } } = this;
    for (const heading of this.headings) {
      heading.ariaSort = heading.dataset.key !== key ? null : ascending ? "ascending" : "descending";
    }
    if (figures.get(key)?.pending) return;
    const values = figures.data.names.map((name, zone) => (key === BY_NAME ? name : figures.value(key, zone)));
    const compare = (a, b) => (ascending ? 1 : -1) * (typeof a === "string" ? this.collator.compare(a, b) : a - b);
    this.sorted.sort((a, b) => (values[a] === null) - (values[b] === null) || compare(values[a], values[b]) || a - b);
  }

  // Sort and search, with the best matches first. `found` is the zone that Enter would choose.
  arrange() {
    this.sortZones();
    const wanted = this.search.value.trim();
    const { matches, found } = this.finder.find(wanted);
    const order = [...this.sorted].sort((a, b) => matches[a] - matches[b]);
    if (order.join() !== this.order.join()) this.body.replaceChildren(...order.map((zone) => this.rows[zone]));
    this.rows.forEach((row, zone) => (row.hidden = matches[zone] === NO_MATCH));
    this.order = order;
    this.shown = order.filter((zone) => matches[zone] !== NO_MATCH);
    this.found = found;
    this.count.textContent = wanted && fillIn(this.count.dataset.text, { shown: this.shown.length, total: order.length });
    if (!this.stop || this.stop.closest("tr").hidden) this.makeStop(this.buttonAt(0));
    else this.makeStop(this.stop);
  }

  highlight(zone) {
    one(".chosen", this.body)?.classList.remove("chosen");
    this.rows[zone]?.classList.add("chosen");
  }

  // Scroll the list, and not the page, to a zone. A search that hides it is cleared.
  reveal(zone) {
    if (this.rows[zone].hidden) {
      this.search.value = "";
      this.arrange();
    }
    const [row, list, head] = [this.rows[zone], this.list, this.headings[0]].map((node) => node.getBoundingClientRect());
    const top = Math.max(list.top, head.bottom);
    this.list.scrollTop += Math.min(row.top - top, Math.max(row.bottom - list.bottom, 0));
    this.makeStop(one("button", this.rows[zone]));
  }

  // The button of the row at a position among those shown. Above the first is the heading.
  buttonAt(position) {
    const zone = this.shown[Math.min(position, this.shown.length - 1)];
    return one("button", this.rows[zone] ?? this.headings[0]);
  }

  makeStop(button) {
    if (this.stop) this.stop.tabIndex = -1;
    this.stop = Object.assign(button, { tabIndex: 0 });
  }

  move(event) {
    const [cell, row] = [event.target.closest("th, td"), event.target.closest("tr")];
    const at = this.shown.indexOf(Number(row.dataset.zone));
    const page = Math.max(1, Math.floor(this.list.clientHeight / row.offsetHeight) - 2);
    const position = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + page,
      PageUp: Math.max(at - page, 0),
      Home: 0,
      End: Infinity,
    }[event.key];
    const beside = at < 0 && { ArrowLeft: cell.previousSibling, ArrowRight: cell.nextSibling }[event.key];
    if (event.altKey || (position === undefined && !beside)) return;
    event.preventDefault();
    this.makeStop(beside ? beside.firstChild : this.buttonAt(position));
    const zone = this.stop.closest("tr").dataset.zone;
    if (zone) this.reveal(zone);
    else this.list.scrollTop = 0;
    this.stop.focus();
  }
}
