// The study's form. `send(edits)` gives a promise of any refusal, once its answer has been shown.

class StudyForm {
  constructor(root, send) {
    Object.assign(this, { root, send, made: new Map() });
    this.words = JSON.parse(one(".form-words", root).textContent);
    this.budget = new BudgetControls(this);
    this.adder = new RuleAdder(this);
  }

  show(data) {
    if (data !== this.data) this.forgetRefusals();
    this.data = data;
    this.budget.show(data.budget);
    const amounts = data.budget.fields.map((field) => ({ ...field, required: true }));
    const groups = { ...data.groups, budget: [{ title: "", fields: amounts }] };
    const before = this.made;
    this.made = new Map();
    const kept = (key, make) => this.made.set(key, before.get(key) ?? make()).get(key);
    for (const [name, parts] of Object.entries(groups)) {
      const nodes = parts.map((part) => this.part(name, part, kept));
      arrange(one(`[data-group="${name}"]`, this.root), nodes);
    }
    one(".no-prices", this.root).hidden = data.groups.prices.length > 0;
    this.showRules(data.rules, kept);
    this.adder.show(data);
  }

  // They were about an earlier plan. What is wrong with text that is still in a box stays.
  forgetRefusals() {
    for (const each of this.made.values()) if (each instanceof FormField && !each.isTyping) each.refuse("");
    all("[data-refusal]", this.root).forEach((each) => (each.textContent = ""));
  }

  part(group, { title, fields }, kept) {
    const box = kept(JSON.stringify([group, title]), () => this.partBox(group, title));
    const nodes = fields.map((spec) => {
      const commit = (value) => this.send([{ set: spec.path, value }]);
      const field = kept(JSON.stringify(["field", spec.path]), () => new FormField(spec, this.words, commit));
      field.show(spec);
      return field.node;
    });
    arrange(box.lastChild, nodes);
    return box;
  }

  partBox(group, title) {
    const list = tagged("div", { className: "fields" });
    if (!title) return tagged("div", {}, list);
    if (group === "rest") return tagged("details", {}, element("summary", title), list);
    return tagged("fieldset", {}, element("legend", title), list);
  }

  showRules(rules, kept) {
    const box = one("#form-rules", this.root);
    const rows = rules.map(({ key, rule, text }) =>
      kept(JSON.stringify([key, rule, text]), () =>
        this.removable(text, ({ target }) => {
          // The focus moves on, since this button will be gone.
          const controls = all('#form-rules button, [data-group="main"] input', this.root);
          controls[controls.indexOf(target) + 1].focus({ preventScroll: true });
          this.ask({ remove: key, rule }, one(".problem", box));
        }),
      ),
    );
    arrange(one(".rules", box), [...new Set(rows)]);
    one(".count", box).textContent = `(${UNITS.whole(rules.length)})`;
    box.hidden = !rules.length;
  }

  removable(label, onclick) {
    const ariaLabel = fillIn(this.words.removeOf, { label });
    const button = tagged("button", { type: "button", className: "link", ariaLabel, onclick }, this.words.remove);
    return tagged("li", {}, element("span", label), button);
  }

  // Send one edit, show any refusal in `problem`, and say whether it was taken.
  async ask(edit, problem) {
    problem.textContent = problem.dataset.refusal = "";
    const refusal = await this.send([edit]);
    if (typeof refusal === "string") problem.textContent = refusal;
    return !problem.textContent;
  }
}

// The kind of budget, and the slider and buttons that scale it.
class BudgetControls {
  static PAUSE = 350; // milliseconds

  constructor(form) {
    Object.assign(this, { form, waiting: 0, timer: null });
    this.kind = one("#budget-kind", form.root);
    this.slider = one("#budget-scale", form.root);
    this.buttons = all("[data-scale]", form.root);
    this.kind.addEventListener("change", () => {
      const { path, value } = this.data.kinds.find((each) => each.kind === this.kind.value);
      this.ask({ set: path, value }, this.kind);
    });
    this.slider.addEventListener("input", () => {
      this.say(this.slider.value / 100);
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.scale(this.slider.value / 100), BudgetControls.PAUSE);
    });
    this.slider.addEventListener("pointerup", () => this.timer && this.scale(this.slider.value / 100));
    for (const button of this.buttons) {
      button.textContent = this.change(Number(button.dataset.scale));
      button.addEventListener("click", () => this.scale(Number(button.dataset.scale)));
    }
  }

  change(share) {
    const signed = numberFormat({ style: "percent", maximumFractionDigits: 1, signDisplay: "always" });
    return share === 1 ? this.form.words.asStated : signed(share - 1);
  }

  scale(share) {
    clearTimeout(this.timer);
    this.timer = null;
    this.say(share);
    this.ask({ set: this.data.scale.path, value: share === 1 ? null : share }, this.slider);
  }

  async ask(edit, control) {
    this.waiting++;
    try {
      await this.form.ask(edit, one(".problem", control.parentNode));
    } finally {
      this.waiting--;
      this.show(this.data);
    }
  }

  say(share) {
    const [field, ...others] = this.data.fields;
    const scaled = field.unit === "share" ? Math.round(1e4 * share * field.value) / 1e4 : Math.round(share * field.value);
    const amount = others.length || share === 1 ? "" : ` = ${Typed.withUnit(scaled, field)}`;
    this.slider.max = Math.max(200, Math.ceil(100 * share));
    this.slider.value = 100 * share;
    this.slider.ariaValueText = one("output", this.slider.parentNode).value = this.change(share) + amount;
    for (const button of this.buttons) button.ariaPressed = Number(button.dataset.scale) === share;
  }

  show(data) {
    this.data = data;
    if (this.waiting || this.timer) return;
    offer(this.kind, data.kinds.map(({ kind, label }) => [kind, label]));
    this.kind.value = data.kind;
    this.say(data.scale.value);
  }
}

// The fields that add a rule, for everywhere, a province or some zones.
class RuleAdder {
  constructor(form) {
    Object.assign(this, { form, node: one(".adder", form.root), fields: [], zones: new Map() });
    this.kind = one("#rule-kind", this.node);
    this.place = one("#rule-place", this.node);
    this.zone = one("#rule-zone", this.node);
    this.kind.addEventListener("change", () => this.open());
    this.place.addEventListener("change", () => this.showPlace());
    this.zone.addEventListener("change", () => this.takeZone());
    this.zone.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.takeZone();
    });
    this.node.addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
    });
  }

  show({ adders, provinces, zones }) {
    const { words } = this.form;
    this.adders = adders;
    offer(this.kind, [["", words.choose], ...adders.map(({ key, label }) => [key, label])]);
    offer(this.place, [["", words.everywhere], ["zones", words.someZones], ...provinces.map((name) => [`:${name}`, name])]);
    if (JSON.stringify(zones) !== JSON.stringify(this.known)) {
      this.known = zones;
      one("datalist", this.node).replaceChildren(...zones.ids.map((_, zone) => new Option("", zoneLabel(zones, zone))));
    }
    if (JSON.stringify(this.chosen()) !== JSON.stringify(this.opened)) this.open();
  }

  chosen() {
    return this.adders.find(({ key }) => key === this.kind.value);
  }

  open() {
    this.opened = this.chosen();
    const { fields = [], help = "" } = this.opened ?? {};
    this.fields = fields.map((spec) => new FormField(spec, this.form.words));
    one(".rule-fields", this.node).replaceChildren(...this.fields.map((field) => field.node));
    one(".help", this.node).textContent = help;
    one(".addition", this.node).textContent = "";
    one(".rule-body", this.node).hidden = !this.opened;
    this.showPlace();
  }

  showPlace() {
    const isPlaced = Boolean(this.opened?.is_placed);
    one(".rule-place", this.node).hidden = !isPlaced;
    one(".rule-zones", this.node).hidden = !isPlaced || this.place.value !== "zones";
    const rows = [...this.zones].map(([name, label]) =>
      this.form.removable(label, () => {
        this.zones.delete(name);
        this.zone.focus();
        this.showPlace();
      }),
    );
    one(".rules", this.node).replaceChildren(...rows);
  }

  // Add the zone that is typed to the list, and say whether nothing unclear is left in the box.
  takeZone() {
    const { ids, names } = this.known;
    const text = this.zone.value.trim().toLowerCase();
    const called = (text, labels) => [...ids.keys()].filter((zone) => labels(zone).some((x) => x.toLowerCase() === text));
    const spellings = (zone) => [zoneLabel(this.known, zone), ids[zone], names[zone]];
    const found = called(text, spellings);
    one(".rule-zones .problem", this.node).textContent = text && found.length !== 1 ? this.form.words.noSuchZone : "";
    if (found.length !== 1) return !text;
    this.zones.set(ids[found[0]], zoneLabel(this.known, found[0]));
    this.zone.value = "";
    this.showPlace();
    return true;
  }

  // The keys that choose the zones, or undefined if they are unclear.
  where() {
    const place = this.opened.is_placed ? this.place.value : "";
    if (place !== "zones") return place ? { province: [place.slice(1)] } : {};
    if (!this.takeZone()) return undefined;
    if (this.zones.size) return { zones: [...this.zones.keys()] };
    one(".rule-zones .problem", this.node).textContent = this.form.words.noZones;
  }

  async submit() {
    const rule = this.where();
    const values = this.fields.map((field) => field.checked());
    if (!rule) return this.zone.focus();
    if (values.includes(undefined)) return this.fields[values.indexOf(undefined)].control.focus();
    this.fields.forEach(({ spec }, at) => {
      if (values[at] !== spec.value && values[at]?.length !== 0) rule[spec.path[0]] = values[at];
    });
    if (!(await this.form.ask({ add: this.opened.key, rule }, one(".addition", this.node)))) return;
    if (this.node.contains(document.activeElement)) this.kind.focus();
    this.zones.clear();
    this.kind.value = this.place.value = "";
    this.open();
  }
}
