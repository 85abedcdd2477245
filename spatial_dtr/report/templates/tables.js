// Searching and sorting a table. A number cell holds its exact value in `data-value`.
"use strict";

const withoutAccents = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function makeSearchable(table, input, count) {
  const rows = all("tbody tr", table);
  const labels = rows.map((row) => withoutAccents(row.cells[0].textContent));
  input.addEventListener("input", () => {
    const wanted = withoutAccents(input.value.trim());
    rows.forEach((row, i) => (row.hidden = !labels[i].includes(wanted)));
    const shown = rows.filter((row) => !row.hidden).length;
    count.textContent = wanted && fillIn(count.dataset.text, { shown, total: rows.length });
  });
}

function makeSortable(table) {
  const headings = all("thead th", table);
  const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
  const compare = (a, b) =>
    "value" in a.dataset ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent);
  headings.forEach((heading, column) =>
    heading.addEventListener("click", () => {
      const before = heading.getAttribute("aria-sort");
      const ascending = before ? before === "descending" : column === 0;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      const order = (a, b) => (ascending ? 1 : -1) * compare(a.cells[column], b.cells[column]);
      table.tBodies[0].append(...all("tbody tr", table).sort(order));
    }),
  );
}
