// One panel: its canvas, with axes, and the pointer's work on it.
/* global data, element, ticks, legendOf, readoutAt */
/* global drawStripes, drawPicture, drawMap, drawArrows, drawSeams, tinted */
/* exported Viewer, shapeOf */

const MARGIN = { left: 48, right: 8, top: 4, bottom: 20 }; // screen pixels
const TALLEST = 680;

/** Returns width over height, within what a page can show. */
function shapeOf(extent) {
  return Math.min(Math.max(extent.cols / extent.rows, 0.3), 16);
}

/** The part of an extent that is in view. Panels that share one move together. */
class View {
  constructor(extent) {
    this.extent = extent;
    this.viewers = [];
    this.place(1, 0, 0);
  }

  /** Keeps the view within the extent. */
  place(magnification, row, col) {
    const { extent } = this;
    this.magnification = Math.min(Math.max(magnification, 1), Math.max(extent.rows, extent.cols, 16) / 16);
    const within = (value, first, size) => {
      const half = size / this.magnification / 2;
      return Math.min(Math.max(value, first - 0.5 + half), first - 0.5 + size - half);
    };
    this.row = within(row, extent.row, extent.rows);
    this.col = within(col, extent.col, extent.cols);
    for (const viewer of this.viewers) viewer.draw();
  }

  /** The zoom leaves the given point where it is. */
  magnify(factor, row = this.row, col = this.col) {
    this.place(this.magnification * factor, row + (this.row - row) / factor, col + (this.col - col) / factor);
  }
}

class Viewer {
  /** `state` holds its section's controls, and `views` the section's views by extent. */
  constructor(panel, state, views) {
    this.panel = panel;
    this.state = state;
    this.map = data.maps[panel.map];
    this.pictures = panel.pictures.map((number) => data.pictures[number]);
    this.hasGaps = this.map ? this.map.values.some(Number.isNaN) : this.pictures.some((picture) => picture.known);
    const key = JSON.stringify(panel.extent);
    if (!views.has(key)) views.set(key, new View(panel.extent));
    this.view = views.get(key);
    this.view.viewers.push(this);

    this.canvas = element("canvas", {
      role: "img",
      "aria-label": panel.title || panel.names.join(" and ") || "Picture",
      pointermove: (event) => this.point(event),
      pointerdown: (event) => {
        this.canvas.setPointerCapture(event.pointerId);
        this.point(event);
      },
      pointerleave: () => (document.getElementById("readout").hidden = true),
      dblclick: (event) => this.magnify(event, 2),
      wheel: (event) => event.ctrlKey && this.magnify(event, Math.exp(-event.deltaY / 200)),
    });
    this.legend = element("div", { class: "key" });
    this.figure = element(
      "figure",
      { "data-panel": panel.title, style: `max-width:${TALLEST * shapeOf(panel.extent) + MARGIN.left}px` },
      panel.title && element("figcaption", {}, panel.title),
      this.canvas,
      this.legend,
      panel.note && element("p", { class: "note" }, panel.note),
    );
  }

  scale() {
    return (this.state.aboutMedian && this.map.aboutMedian) || this.map.scale;
  }

  arrows() {
    const [down, across] = [data.maps[this.panel.arrows.down], data.maps[this.panel.arrows.across]];
    if (!this.state.aboutMedian) return { down, across, less: [0, 0], longest: this.panel.arrows.longest };
    const scales = [down.aboutMedian, across.aboutMedian];
    const less = scales.map(({ low, high }) => (low + high) / 2);
    return { down, across, less, longest: Math.max(...scales.map(({ low, high }) => (high - low) / 2)) };
  }

  frame() {
    const { extent } = this.panel;
    const width = Math.max(this.canvas.clientWidth - MARGIN.left - MARGIN.right, 1);
    const height = Math.round(width / shapeOf(extent));
    const zoom = this.view.magnification * Math.min(width / extent.cols, height / extent.rows);
    const [middleX, middleY] = [MARGIN.left + width / 2, MARGIN.top + height / 2];
    return {
      context: this.canvas.getContext("2d"),
      box: [MARGIN.left, MARGIN.top, width, height],
      zoom,
      x: (col) => middleX + (col - this.view.col) * zoom,
      y: (row) => middleY + (row - this.view.row) * zoom,
      col: (x) => this.view.col + (x - middleX) / zoom,
      row: (y) => this.view.row + (y - middleY) / zoom,
    };
  }

  refresh() {
    this.legend.replaceChildren(...legendOf(this));
    this.draw();
  }

  draw() {
    if (this.canvas.clientWidth === 0) return;
    const frame = this.frame();
    const { context, box } = frame;
    const { panel, state } = this;
    const height = box[3] + MARGIN.top + MARGIN.bottom;
    this.canvas.style.height = `${height}px`;
    this.canvas.width = Math.round(this.canvas.clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";

    const { row, col, rows, cols } = panel.extent;
    const whole = [frame.x(col - 0.5), frame.y(row - 0.5), cols * frame.zoom, rows * frame.zoom];
    this.clipped(context, box, () =>
      this.clipped(context, whole, () => {
        drawStripes(context, box);
        if (this.pictures.length === 2) this.drawPair(frame);
        if (this.pictures.length === 1) drawPicture(frame, this.pictures[0]);
        const opaque = this.pictures.length === 0 || (this.map && this.map.categories && state.opacity > 0.5);
        if (this.map) drawMap(frame, this.map, this.scale(), opaque ? 1 : state.opacity);
        if (panel.arrows && state.arrows) drawArrows(frame, this.arrows());
        if (panel.marks && state.seams !== "none") drawSeams(frame, panel.marks, state.seams);
      }),
    );
    if (data.pixelMetres) this.drawScaleBar(frame);
    this.drawAxes(frame);
  }

  clipped(context, box, draw) {
    context.save();
    context.beginPath();
    context.rect(...box);
    context.clip();
    draw();
    context.restore();
  }

  /** Draws words on a dark ground. `side` is 0 if x is their left end, and 1 if it is their right. */
  label({ context, box }, words, x, y, side) {
    const width = Math.min(context.measureText(words).width, box[2] / 2 - 20) + 10;
    context.fillStyle = "#141418c0";
    context.fillRect(x - side * width, y, width, 19);
    context.fillStyle = "white";
    context.fillText(words, x - side * width + 5, y + 14, width - 10);
  }

  drawPair(frame) {
    const { context, box } = frame;
    const [left, top, width, height] = box;
    const { compare, phase, split } = this.state;
    const name = (which) => this.label(frame, this.panel.names[which], left + 5 + which * (width - 10), top + 5, which);
    if (compare === "flicker") {
      drawPicture(frame, this.pictures[phase]);
      name(phase);
    } else if (compare === "swipe") {
      drawPicture(frame, this.pictures[0]);
      this.clipped(context, [left + split * width, top, width, height], () => {
        drawStripes(context, box);
        drawPicture(frame, this.pictures[1]);
      });
      context.fillStyle = "white";
      context.fillRect(left + split * width - 1, top, 2, height);
      [0, 1].forEach(name);
    } else {
      context.clearRect(...box);
      context.globalCompositeOperation = "lighter";
      this.pictures.forEach((picture, which) => drawPicture(frame, tinted(picture, which)));
      // Only where both have data is there anything to compare.
      context.globalCompositeOperation = "destination-in";
      this.pictures.forEach((picture) => drawPicture(frame, picture));
      context.globalCompositeOperation = "destination-over";
      if (this.panel.sideBySide) this.pictures.forEach((picture) => drawPicture(frame, picture));
      drawStripes(context, box);
      context.globalCompositeOperation = "source-over";
    }
  }

  drawScaleBar(frame) {
    const [left, top, width, height] = frame.box;
    const metres = ticks(0, (width / frame.zoom) * data.pixelMetres, 10)[1].value;
    const units = [["km", 1e3], ["m", 1], ["mm", 1e-3], ["\u00b5m", 1e-6]];
    const [unit, size] = units.find((entry) => metres >= 0.999 * entry[1]) || ["nm", 1e-9];
    const length = (metres / data.pixelMetres) * frame.zoom;
    this.label(frame, `${Math.round(metres / size)} ${unit}`, left + 7, top + height - 31, 0);
    frame.context.fillStyle = "#141418";
    frame.context.fillRect(left + 7, top + height - 12, length + 2, 5);
    frame.context.fillStyle = "white";
    frame.context.fillRect(left + 8, top + height - 11, length, 3);
  }

  drawAxes(frame) {
    const { context, box } = frame;
    const [left, top, width, height] = box;
    context.strokeStyle = context.fillStyle = "#59636e";
    context.strokeRect(left - 0.5, top - 0.5, width + 1, height + 1);
    context.textAlign = "center";
    for (const { value, label } of ticks(frame.col(left), frame.col(left + width - 8), width / 60, 1)) {
      context.fillRect(frame.x(value) - 0.5, top + height, 1, 4);
      context.fillText(label, frame.x(value), top + height + 16);
    }
    context.textAlign = "right";
    for (const { value, label } of ticks(frame.row(top), frame.row(top + height), height / 45, 1)) {
      context.fillRect(left - 4, frame.y(value) - 0.5, 4, 1);
      context.fillText(label, left - 6, Math.max(frame.y(value) + 4, 10), left - 6);
    }
  }

  magnify(event, factor) {
    event.preventDefault();
    const frame = this.frame();
    this.view.magnify(factor, frame.row(event.offsetY), frame.col(event.offsetX));
  }

  point(event) {
    const frame = this.frame();
    const [left, top, width, height] = frame.box;
    const { view, state } = this;
    const corner = this.canvas.getBoundingClientRect();
    const [x, y] = [event.clientX - corner.left, event.clientY - corner.top];
    if (event.buttons === 1 && view.magnification > 1) {
      view.place(view.magnification, view.row - event.movementY / frame.zoom, view.col - event.movementX / frame.zoom);
    } else if (this.pictures.length === 2 && state.compare === "swipe") {
      state.split = Math.min(Math.max((x - left) / width, 0), 1);
      for (const viewer of view.viewers) viewer.draw();
    }

    const readout = document.getElementById("readout");
    readout.hidden = x < left || y < top || x > left + width || y > top + height;
    const rows = readoutAt(this.panel, frame.row(y), frame.col(x), frame.zoom).map(([label, value]) =>
      element("tr", {}, element("th", {}, label), element("td", {}, value)),
    );
    readout.replaceChildren(element("table", {}, ...rows));
    const beside = (place, size, room) => `${place + 16 + size < room ? place + 16 : Math.max(place - 16 - size, 0)}px`;
    readout.style.left = beside(event.clientX, readout.offsetWidth, innerWidth);
    readout.style.top = beside(event.clientY, readout.offsetHeight, innerHeight);
  }
}
