// What the colours of a panel mean, and what lies under the pointer.
/* global data, element, css, ticks, formatted, cellAt */
/* exported swatch, legendOf, readoutAt */

function swatch(background, ...words) {
  return element("span", {}, element("span", { class: "swatch", style: `background:${background}` }), ...words);
}

function colourBar(scale, name, unit) {
  const stops = data.palettes[scale.palette].filter((_, k) => k % 5 === 0).map(css);
  const marks = ticks(scale.low, scale.high, 5).map(({ value, label }) =>
    element("span", { style: `left:${(100 * (value - scale.low)) / (scale.high - scale.low)}%` }, label),
  );
  return element(
    "div",
    { class: "colour-bar" },
    element("div", { class: "ramp", style: `background:linear-gradient(to right,${stops})` }),
    element("div", { class: "ticks" }, ...marks),
    unit ? `${name} (${unit})` : name,
  );
}

function categoryLines(categories) {
  const total = categories.reduce((sum, category) => sum + category.count, 0);
  return categories
    .filter((category) => category.count > 0)
    .sort((a, b) => b.count - a.count)
    .map(({ name, meaning, colour, count }) => {
      const share = Math.min(Math.max((100 * count) / total, 0.1), count < total ? 99.9 : 100).toFixed(1);
      const line = swatch(css(colour), `${name}, ${share}%`, meaning && element("small", {}, `: ${meaning}`));
      line.className = "line";
      return line;
    });
}

function arrowKey({ longest, less }) {
  const drawn = element("path", { d: "M1,5H33M27,1.5L33,5L27,8.5", stroke: "currentColor", fill: "none" });
  const words = `${Number(longest.toPrecision(3))} px${less.some(Boolean) ? " from the median" : ""}`;
  return element("span", {}, element("svg", { class: "arrow", viewBox: "0 0 34 10" }, drawn), words);
}

function legendOf(viewer) {
  const { panel, map, pictures, state } = viewer;
  const parts = [];
  if (map && map.categories) parts.push(...categoryLines(map.categories));
  else if (map) parts.push(colourBar(viewer.scale(), map.name, map.unit));
  if (panel.arrows && state.arrows) parts.push(arrowKey(viewer.arrows()));
  if (panel.marks && state.seams !== "none") {
    const [name, unit] = state.seams === "score" ? ["Correlation", ""] : ["Residual", "px"];
    parts.push(colourBar(panel.marks[state.seams], name, unit));
    for (const [status, colour] of Object.entries(data.seamColours)) {
      const dashes = `repeating-linear-gradient(90deg,${css(colour)} 0 6px,#141418 0 10px)`;
      if (panel.marks.seams.some((seam) => seam[4] === status)) parts.push(swatch(dashes, status));
    }
  }
  if (pictures.length === 2 && state.compare === "overlay")
    parts.push(swatch("#c0c", panel.names[0]), swatch("#0c0", panel.names[1]));
  if (viewer.hasGaps) {
    const [light, dark] = data.noData.map(css);
    parts.push(swatch(`repeating-linear-gradient(135deg,${light} 0 3px,${dark} 0 6px)`, "no data"));
  }
  return parts;
}

/** The seam within `reach` pixels of a point, as rows of a table. */
function seamAt(marks, row, col, reach) {
  const beyond = (value, from, to) => Math.max(Math.min(from, to) - value, value - Math.max(from, to), 0);
  const distance = (seam) => Math.hypot(beyond(row, seam[0], seam[2]), beyond(col, seam[1], seam[3]));
  const [nearest] = marks.seams.filter((seam) => distance(seam) <= reach).sort((a, b) => distance(a) - distance(b));
  if (!nearest) return [];
  const [status, score, residual, tiles] = nearest.slice(4);
  return [
    ["Tiles", tiles],
    ["Status", status],
    ["Correlation", formatted(score, "")],
    ["Residual", formatted(residual, "px")],
  ];
}

/** Labels and values for a point of a panel. In a map, the point becomes the centre of its cell. */
function readoutAt(panel, row, col, zoom) {
  const maps = panel.readout.map((number) => data.maps[number]);
  const cell = maps.length > 0 && cellAt(maps[0].lattice, row, col);
  const rows = [["Row, column", cell ? `${cell.row}, ${cell.col}` : `${Math.round(row)}, ${Math.round(col)}`]];
  for (const map of cell ? maps : []) {
    const value = map.values[cell.index];
    rows.push([map.name, map.categories ? map.categories[value].name : formatted(value, map.unit)]);
  }
  return panel.marks ? rows.concat(seamAt(panel.marks, row, col, 8 / zoom)) : rows;
}
