// Read numbers as people type them in the page's language. What is unclear is refused.

// A refusal of what was typed: the name of one of the form's words, and its values.
class Untypable extends Error {
  constructor(word, values = {}) {
    super(word);
    Object.assign(this, { word, values });
  }
}

const Typed = (() => {
  const plain = numberFormat({ maximumSignificantDigits: 15 });
  const MARK = plain(0.5)[1];
  const POWERS = {
    3: ["k", "thousand", "mille"],
    6: ["m", "mn", "million", "millions"],
    9: ["b", "bn", "billion", "md", "mds", "milliard", "milliards"],
  };
  if (MARK === ",") POWERS[9] = POWERS[9].slice(3); // a French billion is a million millions
  const shifted = (value, power) => Number((value * 10 ** power).toPrecision(15));
  const notNumber = () => new Untypable("notNumber", { example: plain(12500.5) });

  // The numbers that the digits could be, with each of the two marks for decimals.
  function readings(digits) {
    const found = {};
    for (const [mark, other] of [".,", ",."]) {
      const [whole, fraction = "", ...more] = digits.split(mark);
      const isGrouped = new RegExp(`^[1-9]\\d{0,2}([ '${other}])\\d{3}(\\1\\d{3})*$`).test(whole);
      if (more.length || !/^\d*$/.test(fraction) || !(isGrouped || /^\d*$/.test(whole))) continue;
      if (whole || fraction) found[mark] = Number(`${whole.replace(/\D/g, "")}.${fraction}0`);
    }
    return found;
  }

  // The language's own decimal mark settles "1.500" in English and "1,500" in French.
  // The other mark, alone before three digits, is thousands only in English, and not before "m".
  function magnitude(digits, hasPower) {
    const found = readings(digits);
    const [one, other] = [...new Set(Object.values(found))].sort((a, b) => a - b);
    if (one === undefined) throw notNumber();
    if (other === undefined) return one;
    if (digits.includes(MARK) || (MARK === "." && !hasPower)) return found[MARK];
    throw new Untypable("ambiguous", { one: plain(one), other: plain(other) });
  }

  // `suffix` is the field's own unit, which may be typed too.
  function parse(text, suffix = "") {
    let rest = text.toLowerCase().replace(/\s+/g, " ").replace("−", "-").replace("’", "'").trim();
    if (suffix && rest.endsWith(suffix.toLowerCase())) rest = rest.slice(0, -suffix.length).trim();
    const [, sign, digits, word] = rest.match(/^([-+]?) ?([\d.,' ]*\d[.,]?) ?([a-z]*|e\+?\d{1,2})$/) ?? [];
    if (!digits) throw notNumber();
    const power = /^e\+?\d/.test(word) ? word.slice(1) : Object.keys(POWERS).find((n) => POWERS[n].includes(word));
    if (word && !power) throw notNumber();
    return shifted(Number(`${sign}1`) * magnitude(digits, Boolean(word)), Number(power ?? 0)) + 0;
  }

  function write(value, { unit }) {
    if (unit === "year") return String(value);
    return plain(unit === "share" ? shifted(value, 2) : value);
  }

  function check(value, field) {
    if (field.whole && !Number.isInteger(value)) throw new Untypable("notWhole");
    for (const [end, bound] of Object.entries(field.bounds ?? {})) {
      const holds = { ge: value >= bound, gt: value > bound, le: value <= bound, lt: value < bound };
      if (!holds[end]) throw new Untypable(end, { bound: withUnit(bound, field) });
    }
    return value;
  }

  function read(text, field) {
    if (field.relative && text.endsWith("%")) return `${parse(text, "%")}%`;
    const value = parse(text, field.suffix);
    if (field.unit !== "share") return check(value, field);
    if (value > 0 && value < 1 && !text.endsWith("%")) {
      throw new Untypable("unsureShare", { hundredfold: plain(shifted(value, 2)), typed: plain(value) });
    }
    return check(shifted(value, -2), field);
  }

  function withUnit(value, field) {
    const space = field.unit === "share" && MARK === "." ? "" : "\u00a0";
    return write(value, field) + (field.suffix ? space + field.suffix : "");
  }

  return { read, write, withUnit };
})();
