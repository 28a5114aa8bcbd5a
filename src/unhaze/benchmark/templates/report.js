"use strict";

function sortBy(heading) {
  const table = heading.closest("table");
  const flipped = { ascending: "descending", descending: "ascending" }[heading.ariaSort];
  const order = flipped ?? (heading.dataset.better > 0 ? "descending" : "ascending");
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = order;

  const sign = order === "ascending" ? 1 : -1;
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (heading.cellIndex === 0) return sign * a.textContent.localeCompare(b.textContent);
    const [x, y] = [a.dataset.value, b.dataset.value];
    // A cell with no number goes last, either way.
    return x === undefined || y === undefined ? (x === undefined) - (y === undefined) : sign * (x - y);
  });
  table.tBodies[0].append(...rows);
}

for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}

const pictures = JSON.parse(document.getElementById("pictures").textContent);
for (const panel of document.querySelectorAll(".examples")) {
  const examples = JSON.parse(panel.querySelector("script").textContent);
  const [method, against] = panel.querySelectorAll("select");
  const show = () =>
    panel.querySelectorAll("figure").forEach((figure, index) => {
      const shown = examples[method.selectedIndex].cases[index];
      figure.querySelector(".before").src = pictures[shown[against.value]];
      figure.querySelector(".after").src = pictures[shown.result];
      figure.querySelector("span").textContent = `${shown.name}, ${shown.score}`;
    });
  method.addEventListener("change", show);
  against.addEventListener("change", show);
  show();
}
