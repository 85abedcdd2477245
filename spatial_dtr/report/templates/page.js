// What every page's scripts share. Text is only ever set as text, never as HTML.
"use strict";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const readData = (id) => JSON.parse(document.getElementById(id).textContent);
const fillIn = (text, values) => text.replace(/{(\w+)}/g, (_, name) => values[name]);
const zoneLabel = ({ ids, names }, zone) =>
  names[zone] === ids[zone] ? ids[zone] : `${names[zone]} (${ids[zone]})`;

function element(tag, text = "", properties = {}) {
  const node = document.createElement(tag);
  node.textContent = text;
  return Object.assign(node, properties);
}

// Times ten to the `power`, by moving the decimal point: multiplying could change the last digit.
function shifted(value, power) {
  const [digits, exponent] = value.toExponential().split("e");
  return Number(`${digits}e${Number(exponent) + power}`);
}

// Halves are rounded away from zero, as in numbers.py and in Excel.
function numberFormat(options, power = 0) {
  const format = new Intl.NumberFormat(document.documentElement.lang, { signDisplay: "negative", ...options });
  return (value) => format.format(power ? shifted(value, power) : value).replace("-", "−");
}

// As `numberFormat`, but a value nearer to 0 than `small` keeps two significant digits.
function fineFormat(small, options, power = 0) {
  const usual = numberFormat(options, power);
  const fine = numberFormat({ ...options, maximumSignificantDigits: 2 }, power);
  return (value) => (Math.abs(value) < 1e-8 ? usual(0) : Math.abs(value) < small ? fine(value) : usual(value));
}

const UNITS = {
  year: String,
  text: String,
  number: numberFormat({ maximumFractionDigits: 2 }),
  whole: numberFormat({ maximumFractionDigits: 0 }),
  signedWhole: numberFormat({ maximumFractionDigits: 0, signDisplay: "exceptZero" }),
  signedPoints: fineFormat(1e-4, { minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "exceptZero" }, 2),
  measure: numberFormat({ maximumSignificantDigits: 8 }),
  signed: numberFormat({ minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "exceptZero" }),
  percent: fineFormat(0.01, { style: "percent", maximumFractionDigits: 1 }),
  wholePercent: numberFormat({ style: "percent" }),
  tenthsPercent: fineFormat(0.01, { style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 }),
  // Below 0.001% the model ends.
  prevalence: (value) => (value > 0 && value < 1e-5 ? `<${UNITS.percent(1e-5)}` : UNITS.tenthsPercent(value)),
  points: fineFormat(0.01, { maximumFractionDigits: 1 }, 2),
  perThousand: fineFormat(0.01, { maximumFractionDigits: 0 }, 3),
  perHundredThousand: fineFormat(1e-4, { maximumFractionDigits: 0 }, 5),
  count: (value) => (Math.abs(value) < 10 ? UNITS.tenths : UNITS.rounded)(value),
  tenths: numberFormat({ maximumFractionDigits: 1 }),
  rounded: numberFormat({ maximumSignificantDigits: 3 }),
};

// Where a table is too wide for its place, each row becomes a block that repeats the headings.
function fitTable(table) {
  table.classList.remove("stacked");
  const { paddingLeft, paddingRight } = getComputedStyle(table.parentElement);
  const room = table.parentElement.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
  if (table.offsetWidth <= room + 1) return;
  table.classList.add("stacked");
}
