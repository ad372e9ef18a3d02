// Turns pictures and maps into canvases, and draws them, arrows and seams.
// A `frame` is a viewer's context, its box on the canvas, and its mapping of the figure's pixels.
/* global data, element, css */
/* exported MAP_OPACITY, loadLayers, cellAt, drawStripes, drawPicture, drawMap, drawArrows, drawSeams, tinted */

const MAP_OPACITY = 0.75;
const ARROW_SPACING = 36; // screen pixels

function canvasOf(lattice) {
  return element("canvas", { width: lattice.cols, height: lattice.rows });
}

async function loadImage(url) {
  const image = element("img", { src: url });
  await image.decode();
  return image;
}

/** Calls `change` with the bytes of a canvas, and the place of each pixel's red. */
function recolour(canvas, change) {
  const context = canvas.getContext("2d");
  const pixels = context.getImageData(0, 0, canvas.width, canvas.height);
  for (let k = 0; k < pixels.data.length; k += 4) change(pixels.data, k);
  context.putImageData(pixels, 0, 0);
  return canvas;
}

function copied(source, lattice) {
  const canvas = canvasOf(lattice);
  canvas.getContext("2d").drawImage(source, 0, 0);
  return canvas;
}

async function loadLayers() {
  for (const map of data.maps) {
    const text = atob(map.values);
    const bytes = new Uint8Array(text.length).map((_, k) => text.charCodeAt(k));
    map.values = new Float32Array(bytes.buffer);
    map.canvases = new Map();
  }
  const load = async (picture) => {
    const canvas = copied(await loadImage(picture.url), picture.lattice);
    Object.assign(picture, { canvas, tints: [] });
    if (!picture.known) return;
    const mask = recolour(copied(await loadImage(picture.known), picture.lattice), (bytes, k) => {
      bytes[k + 3] = bytes[k];
    });
    const context = canvas.getContext("2d");
    context.globalCompositeOperation = "destination-in";
    context.drawImage(mask, 0, 0);
  };
  await Promise.all(data.pictures.map(load));
}

/** The first of two pictures in magenta, or the second in green. Where they agree, they add up to grey. */
function tinted(picture, which) {
  if (!picture.tints[which]) {
    const canvas = recolour(copied(picture.canvas, picture.lattice), (bytes, k) => {
      const grey = 0.3 * bytes[k] + 0.59 * bytes[k + 1] + 0.11 * bytes[k + 2];
      bytes[k] = bytes[k + 2] = which === 0 ? grey : 0;
      bytes[k + 1] = which === 0 ? 0 : grey;
    });
    picture.tints[which] = { canvas, lattice: picture.lattice };
  }
  return picture.tints[which];
}

function colourAt(scale, value) {
  const share = Math.min(Math.max((value - scale.low) / (scale.high - scale.low), 0), 1);
  return data.palettes[scale.palette][Math.round(255 * share)];
}

/** The cell that holds a point, and its centre; null if there is none. */
function cellAt(lattice, row, col) {
  const i = Math.round((row - lattice.row) / lattice.down);
  const j = Math.round((col - lattice.col) / lattice.across);
  if (i < 0 || j < 0 || i >= lattice.rows || j >= lattice.cols) return null;
  return { index: i * lattice.cols + j, row: lattice.row + i * lattice.down, col: lattice.col + j * lattice.across };
}

function boxOf(frame, lattice) {
  return [
    frame.x(lattice.col - lattice.across / 2),
    frame.y(lattice.row - lattice.down / 2),
    lattice.cols * lattice.across * frame.zoom,
    lattice.rows * lattice.down * frame.zoom,
  ];
}

/** The pattern that stands for no data. */
function drawStripes(context, box) {
  const tile = recolour(canvasOf({ rows: 8, cols: 8 }), (bytes, k) => {
    bytes.set([...data.noData[((k / 4 + (k >> 5)) >> 2) % 2], 255], k);
  });
  context.fillStyle = context.createPattern(tile, "repeat");
  context.fillRect(...box);
}

function drawPicture(frame, picture) {
  // Whole pixels would hide the fraction by which two pictures differ.
  frame.context.imageSmoothingEnabled = true;
  frame.context.imageSmoothingQuality = "high";
  frame.context.drawImage(picture.canvas, ...boxOf(frame, picture.lattice));
}

function drawMap(frame, map, scale, opacity) {
  if (!map.canvases.has(scale)) {
    const paint = (bytes, k) => {
      const value = map.values[k / 4];
      if (Number.isNaN(value)) return;
      bytes.set(map.categories ? map.categories[value].colour : colourAt(scale, value), k);
      bytes[k + 3] = 255;
    };
    map.canvases.set(scale, recolour(canvasOf(map.lattice), paint));
  }
  // The colours and the stripes become one sheet, through which the picture shows.
  const { context } = frame;
  const sheet = element("canvas", { width: context.canvas.width, height: context.canvas.height }).getContext("2d");
  sheet.setTransform(context.getTransform());
  const box = boxOf(frame, map.lattice);
  drawStripes(sheet, box);
  sheet.imageSmoothingEnabled = frame.zoom * Math.min(map.lattice.down, map.lattice.across) < 1;
  sheet.drawImage(map.canvases.get(scale), ...box);
  context.save();
  context.resetTransform();
  context.globalAlpha = opacity;
  context.drawImage(sheet.canvas, 0, 0);
  context.restore();
}

/** Strokes the current path with a dark edge, so that it shows on any colour. */
function strokeEdged(context, colour, width, dashes = []) {
  context.lineCap = context.lineJoin = "round";
  context.strokeStyle = "#141418";
  context.lineWidth = width + 1.6;
  context.stroke();
  context.lineCap = dashes.length > 0 ? "butt" : "round";
  context.setLineDash(dashes);
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.stroke();
  context.setLineDash([]);
}

/** `arrows` holds two maps, the offset to take from each, and the offset of a whole arrow. */
function drawArrows(frame, { down, across, less, longest }) {
  const { context } = frame;
  const [left, top, width, height] = frame.box;
  const drawn = new Set();
  context.beginPath();
  for (let y = top + Math.min(ARROW_SPACING, height) / 2; y < top + height; y += ARROW_SPACING) {
    for (let x = left + Math.min(ARROW_SPACING, width) / 2; x < left + width; x += ARROW_SPACING) {
      const cell = cellAt(down.lattice, frame.row(y), frame.col(x));
      if (!cell || drawn.has(cell.index)) continue;
      drawn.add(cell.index);
      const [dy, dx] = [down.values[cell.index] - less[0], across.values[cell.index] - less[1]];
      const length = 0.9 * ARROW_SPACING * Math.min(Math.hypot(dy, dx) / longest, 1.2);
      if (!(length >= 3)) continue;
      const angle = Math.atan2(dy, dx);
      const from = ([x0, y0], distance, toward) => [x0 + distance * Math.cos(toward), y0 + distance * Math.sin(toward)];
      const tail = [frame.x(cell.col), frame.y(cell.row)];
      const tip = from(tail, length, angle);
      const head = -Math.min(7, length / 2);
      for (const end of [tail, from(tip, head, angle - 0.5), from(tip, head, angle + 0.5)]) {
        context.moveTo(...tip);
        context.lineTo(...end);
      }
    }
  }
  strokeEdged(context, "white", 1.3);
}

/** The worst come first, and are drawn last. `measure` is "score" or "residual". */
function drawSeams(frame, marks, measure) {
  for (const [row, col, endRow, endCol, status, score, residual] of [...marks.seams].reverse()) {
    const width = Math.min(Math.max((frame.zoom * Math.hypot(endRow - row, endCol - col)) / 12, 1.5), 5);
    frame.context.beginPath();
    frame.context.moveTo(frame.x(col), frame.y(row));
    frame.context.lineTo(frame.x(endCol), frame.y(endRow));
    const failed = data.seamColours[status];
    const colour = failed || colourAt(marks[measure], (measure === "score" ? score : residual) || 0);
    strokeEdged(frame.context, css(colour), width, failed ? [2 * width, 1.5 * width] : []);
  }
}
