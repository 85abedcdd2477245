// Locking, excluding or giving a package to the chosen zone, or to its province.
"use strict";

class PlaceActions {
  // `send` takes a list of edits.
  constructor(root, send) {
    this.root = root;
    root.append(one("#actions").content.cloneNode(true));
    root.addEventListener("click", ({ target }) => {
      if (target.dataset.action) send([this.edit(target.dataset.action)]);
    });
  }

  // The interventions that a package can hold, as [name, label] pairs.
  offer(interventions) {
    if (JSON.stringify(interventions) === this.offered) return;
    this.offered = JSON.stringify(interventions);
    one(".package", this.root).hidden = interventions.length < 2;
    const choice = ([value, text]) => {
      const label = element("label", ` ${text}`);
      label.prepend(Object.assign(element("input"), { type: "checkbox", value }));
      return label;
    };
    one(".choices", this.root).replaceChildren(...interventions.map(choice));
  }

  choose(id, province) {
    Object.assign(this, { zones: id, province });
    const label = one(".province", this.root);
    label.hidden = !province;
    one("span", label).textContent = fillIn(one("span", label).dataset.text, { name: province });
    one("[value=zones]", this.root).checked = true;
  }

  edit(action) {
    const kind = one("[name=place]:checked", this.root).value;
    const edit = { place: { [kind]: [this[kind]] }, action };
    if (action !== "package") return edit;
    return { ...edit, interventions: all(".choices :checked", this.root).map(({ value }) => value) };
  }
}
