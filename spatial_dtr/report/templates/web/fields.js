// One field of a form, as `web.fields` describes it.

function tagged(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Make `nodes` the children of `parent`, without moving those that stay, which would lose the focus.
function arrange(parent, nodes) {
  [...parent.children].filter((node) => !nodes.includes(node)).forEach((node) => node.remove());
  nodes.forEach((node, at) => parent.children[at] === node || parent.insertBefore(node, parent.children[at] ?? null));
}

// Give a <select> these [value, label] pairs, and leave it alone if it has them.
function offer(select, choices) {
  const now = [...select.options].map((each) => [each.value, each.text]);
  if (JSON.stringify(now) === JSON.stringify(choices)) return;
  const chosen = select.value;
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, value, false, value === chosen)));
}

class FormField {
  static count = 0;

  // `commit(value)` gives a promise of any refusal. Without it, the field is only read when asked.
  constructor(spec, words, commit = null) {
    Object.assign(this, { spec, words, commit, id: `field-${FormField.count++}`, waiting: 0, isTyping: false });
    const isGroup = spec.kind === "ticks";
    this.label = isGroup ? tagged("legend") : tagged("label", { htmlFor: this.id });
    this.control = this.makeControl();
    this.suffix = tagged("span", { className: "suffix", id: `${this.id}-unit` });
    this.help = tagged("p", { className: "help", id: `${this.id}-help` });
    this.problem = tagged("p", { className: "problem", id: `${this.id}-problem`, role: "alert" });
    this.restore = tagged("button", { type: "button", className: "link", hidden: true }, words.restore);
    const entry = tagged("div", { className: "entry" }, this.control, this.suffix);
    const parts = spec.kind === "tick" ? [this.control, this.label] : [this.label, entry];
    this.node = tagged(isGroup ? "fieldset" : "div", { className: `field is-${spec.kind}` }, ...parts);
    this.node.append(this.problem, this.help, this.restore);
    this.node.dataset.key = spec.path.join(".");
    (isGroup ? this.node : this.control).setAttribute("aria-describedby", [this.suffix.id, this.problem.id, this.help.id].join(" "));
    this.listen();
    this.show(spec);
  }

  makeControl() {
    const { id, spec } = this;
    if (spec.kind === "ticks") return tagged("div", { id });
    if (spec.kind === "fixed") return tagged("output", { id });
    if (spec.kind === "choice") return tagged("select", { id });
    return tagged("input", { id, type: spec.kind === "tick" ? "checkbox" : "text", autocomplete: "off", spellcheck: false });
  }

  listen() {
    this.control.addEventListener("input", () => (this.isTyping = true));
    if (!this.commit) return;
    const submit = () => this.isTyping && this.submit();
    this.control.addEventListener("change", () => (this.control.type === "text" ? submit() : this.submit()));
    this.control.addEventListener("blur", submit);
    this.control.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") submit();
      if (key === "Escape") this.reset();
    });
    this.restore.addEventListener("click", () => {
      (one("input", this.control) ?? this.control).focus();
      this.send(null);
    });
  }

  reset() {
    this.isTyping = false;
    this.refuse("");
    this.show(this.spec);
  }

  refuse(text) {
    this.problem.textContent = text;
    this.control.setAttribute("aria-invalid", Boolean(text));
  }

  // Its value, which is null if it is empty. If it is unclear, it says why and gives undefined.
  checked() {
    try {
      this.refuse("");
      const value = this.read();
      if (value === null && this.spec.required) throw new Untypable("needed");
      return value;
    } catch (error) {
      if (!(error instanceof Untypable)) throw error;
      this.refuse(fillIn(this.words[error.word], error.values));
    }
  }

  submit() {
    const value = this.checked();
    if (value === undefined) return;
    if (this.spec.kind === "ticks" && !value.length && this.spec.path.at(-1) !== "excludes") {
      this.reset();
      return this.refuse(this.words.oneAtLeast);
    }
    const isSame = JSON.stringify(value) === JSON.stringify(this.spec.value);
    return isSame && !this.waiting ? this.reset() : this.send(value);
  }

  async send(value) {
    this.isTyping = false;
    this.refuse("");
    this.waiting++;
    try {
      const refusal = await this.commit(value);
      if (typeof refusal === "string") this.refuse(refusal);
    } finally {
      this.waiting--;
      this.show(this.spec);
    }
  }

  read() {
    const { spec, control } = this;
    if (spec.kind === "tick") return control.checked;
    if (spec.kind === "ticks") return this.ticked();
    const text = control.value.trim();
    if (!text) return null;
    if (spec.kind === "texts") return text.split(/[,;]/).map((each) => each.trim()).filter(Boolean);
    if (spec.kind === "numbers") {
      const parts = text.split(spec.unit === "year" ? /[;,\s]+/ : ";").map((each) => each.trim());
      return parts.filter(Boolean).map((each) => Typed.read(each, spec));
    }
    if (spec.kind !== "number") return text;
    const word = spec.choices?.find(([, label]) => label.toLowerCase() === text.toLowerCase());
    return word ? word[0] : Typed.read(text, spec);
  }

  // Those that were ticked already keep their order, since the first type of net has a meaning.
  ticked() {
    const now = all("input:checked", this.control).map((box) => box.value);
    return [...new Set([...(this.spec.value ?? []).filter((each) => now.includes(each)), ...now])];
  }

  show(spec) {
    const { words } = this;
    this.spec = spec;
    this.label.textContent = spec.label;
    this.suffix.textContent = spec.suffix ?? "";
    const isChanged = spec.is_set && spec.kind.startsWith("number") && spec.value !== spec.default;
    const hasDefault = isChanged && typeof spec.default === "number";
    const notes = [spec.help, hasDefault && fillIn(words.default, { value: Typed.withUnit(spec.default, spec) })];
    this.help.textContent = notes.filter(Boolean).join(" ");
    this.restore.hidden = !isChanged || Boolean(spec.required);
    this.restore.ariaLabel = fillIn(words.restoreOf, spec);
    if (!this.isTyping && !this.waiting) this.write(spec);
  }

  write({ kind, value, choices = [] }) {
    const { control, words } = this;
    if (kind === "tick") control.checked = value;
    else if (kind === "ticks") this.writeTicks(choices, value ?? []);
    else if (kind === "choice") {
      offer(control, value === null ? [["", words.notSet], ...choices] : choices);
      control.value = value ?? "";
    } else {
      const isColumn = kind === "number" && typeof value === "string" && !this.spec.relative;
      const each = (one) => (typeof one === "number" ? Typed.write(one, this.spec) : one);
      const text = isColumn ? "" : [value ?? []].flat().map(each).join(kind === "texts" ? ", " : "; ");
      if (control.value !== text) control.value = text;
      control.placeholder = isColumn ? fillIn(words.column, { name: value }) : this.spec.required ? "" : words.notSet;
    }
  }

  writeTicks(choices, ticked) {
    const boxes = new Map(all("input", this.control).map((box) => [box.value, box]));
    const rows = choices.map(([value, label]) => {
      const box = boxes.get(value) ?? tagged("input", { type: "checkbox", value });
      box.checked = ticked.includes(value);
      return box.parentNode ?? tagged("label", {}, box, label);
    });
    arrange(this.control, rows);
  }
}
