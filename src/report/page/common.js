// The report's data, and helpers for numbers and elements.
/* exported data, element, css, ticks, formatted */

const data = JSON.parse(document.getElementById("data").textContent);

/** Children that are strings become text, never markup. */
function element(tag, attributes, ...children) {
  const drawn = ["svg", "path", "text", "circle"].includes(tag);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

function css(colour) {
  return `rgb(${colour.join(",")})`;
}

function minus(text) {
  return text.replace(/-/g, "\u2212");
}

/** Returns at most `most` round values from low to high, each with its label. `finest` is the least step. */
function ticks(low, high, most, finest = 0) {
  const rough = Math.max((high - low) / Math.max(most, 2), finest);
  const power = Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** power).find((size) => size >= rough);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const tiny = Math.max(Math.abs(low), Math.abs(high)) < 1e-3;
  const found = [];
  for (let k = Math.ceil(low / step - 1e-9); k * step <= high + 1e-9 * step; ++k) {
    const value = k * step + 0;
    const label = k === 0 ? "0" : tiny ? Number(value.toPrecision(6)).toExponential() : value.toFixed(decimals);
    found.push({ value, label: minus(label) });
  }
  return found;
}

/** Gives thousandths, which is what an offset is good to, or three digits of anything smaller. */
function formatted(value, unit) {
  if (value === null || Number.isNaN(value)) return "no data";
  const small = value !== 0 && Math.abs(value) < 0.1;
  return `${minus(small ? value.toPrecision(3) : value.toFixed(3))} ${unit}`.trim();
}
