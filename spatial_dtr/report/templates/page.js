// What every page's scripts share. Text is only ever set as text, never as HTML.
"use strict";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const readData = (id) => JSON.parse(document.getElementById(id).textContent);
const fillIn = (text, values) => text.replace(/{(\w+)}/g, (_, name) => values[name]);
const zoneLabel = ({ ids, names }, zone) =>
  names[zone] === ids[zone] ? ids[zone] : `${names[zone]} (${ids[zone]})`;

function element(tag, text = "") {
  const node = document.createElement(tag);
  node.textContent = text;
  return node;
}

function numberFormat(options, factor = 1) {
  const format = new Intl.NumberFormat(document.documentElement.lang, options);
  return (value) => format.format(factor * value + 0).replace("-", "−");
}

const UNITS = {
  year: String,
  number: numberFormat({ maximumFractionDigits: 2 }),
  whole: numberFormat({ maximumFractionDigits: 0 }),
  signedWhole: numberFormat({ maximumFractionDigits: 0, signDisplay: "exceptZero" }),
  signedPoints: numberFormat({ minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "exceptZero" }, 100),
  measure: numberFormat({ maximumSignificantDigits: 8 }),
  signed: numberFormat({ minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "exceptZero" }),
  percent: numberFormat({ style: "percent", maximumFractionDigits: 1 }),
  points: numberFormat({ maximumFractionDigits: 1 }, 100),
  perThousand: numberFormat({ maximumFractionDigits: 0 }, 1000),
};
