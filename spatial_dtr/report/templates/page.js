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
  const digits = { minimumSignificantDigits: options.minimumFractionDigits ? 2 : 1, maximumSignificantDigits: 2 };
  const fine = numberFormat({ ...options, ...digits }, power);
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

// Give each cell the heading of its column, which a stacked table shows above it.
function labelCells(table) {
  const words = (heading) => [...heading.childNodes].map((node) => node.textContent.trim() || (node.tagName === "BR" ? "\n" : ""));
  const headings = [...(table.tHead?.rows[0]?.cells ?? [])].flatMap((cell) => Array(cell.colSpan).fill(words(cell).join(" ")));
  for (const row of all("tbody tr, tfoot tr", table)) {
    let column = 0;
    for (const cell of row.cells) {
      const label = column && cell.colSpan === 1 ? (headings[column] ?? "") : "";
      if (label !== (cell.dataset.label ?? "")) cell.dataset.label = label;
      column += cell.colSpan;
    }
  }
}

const overflows = (table) => table.offsetWidth > table.parentElement.clientWidth + 1;

// A table that is too wide for its place is set tighter. Failing that, each row becomes a block.
function fitTable(table) {
  const { scrollTop } = table.parentElement;
  table.classList.remove("tight", "stacked");
  if (overflows(table)) table.classList.add("tight");
  if (overflows(table)) {
    labelCells(table);
    table.classList.replace("tight", "stacked");
  }
  table.parentElement.scrollTop = scrollTop;
}

// A script that adds tables calls this on their part of the page, since a long table is slow to fit.
const fitTables = (root = document) => all("table", root).forEach(fitTable);
for (const event of ["DOMContentLoaded", "resize"]) addEventListener(event, () => fitTables());
addEventListener("toggle", ({ target }) => fitTables(target), true);
