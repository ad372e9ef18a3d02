// Lays out the sections, and gives each the controls that its panels need.
/* global data, element, MAP_OPACITY, loadLayers, chartFigure, Viewer, shapeOf */

const FLICKER_MILLISECONDS = 500;

function controlsFor(viewers, views, state) {
  const set = (name, value) => {
    state[name] = value;
    for (const viewer of viewers) viewer.refresh();
  };
  const choice = (name, labels) => {
    const group = element("span", {});
    for (const [value, label] of Object.entries(labels)) {
      const click = (event) => {
        for (const button of group.children) button.setAttribute("aria-pressed", button === event.target);
        set(name, value);
      };
      group.append(element("button", { "aria-pressed": state[name] === value, click }, label));
    }
    return group;
  };
  const tick = (name, label) => {
    const box = element("input", { type: "checkbox", change: () => set(name, box.checked) });
    box.checked = state[name];
    return element("label", {}, box, label);
  };
  const input = (event) => set("opacity", Number(event.target.value));
  const slider = element("input", { type: "range", min: 0, max: 1, step: 0.05, value: state.opacity, input });
  const zoom = (label, factor) => {
    const title = "Or double-click, or turn the wheel with Ctrl held. Drag to move.";
    return element("button", { title, click: () => views.forEach((view) => view.magnify(factor)) }, label);
  };
  const any = (test) => viewers.some(test);
  return element(
    "div",
    { class: "controls" },
    any((viewer) => viewer.pictures.length === 2) &&
      choice("compare", { swipe: "Swipe", flicker: "Flicker", overlay: "Overlay" }),
    any((viewer) => viewer.panel.marks) &&
      choice("seams", { score: "Correlation", residual: "Residual", none: "No seams" }),
    any((viewer) => viewer.panel.arrows) && tick("arrows", "Arrows"),
    any((viewer) => viewer.panel.arrows || (viewer.map && viewer.map.aboutMedian)) &&
      tick("aboutMedian", "About the median"),
    any((viewer) => viewer.map && viewer.pictures.length > 0) && element("label", {}, "Image", slider, "Map"),
    viewers.length > 0 && element("span", {}, zoom("Zoom in", 2), zoom("Out", 0.5)),
  );
}

/** Wide panels get fewer columns, and tall ones more. */
function columnsFor(section) {
  const shape = shapeOf(section.panels[0].extent);
  const wanted = shape > 2.4 ? 1 : shape < 0.5 ? 4 : section.columns;
  return Math.min(wanted, section.panels.length);
}

function addSection(section) {
  const compare = section.overlay ? "overlay" : "swipe";
  const seams = section.panels.some((panel) => panel.marks && panel.marks.byResidual) ? "residual" : "score";
  const state = { compare, split: 0.5, phase: 0, seams, arrows: true, aboutMedian: false, opacity: MAP_OPACITY };
  const views = new Map();
  const viewers = section.panels.map((panel) => new Viewer(panel, state, views));
  const grid = (columns, figures) => element("div", { class: "grid", style: `--columns:${columns}` }, ...figures);
  const made = element(
    "section",
    { "data-section": section.title },
    element("div", { class: "heading" }, element("h2", {}, section.title), controlsFor(viewers, views, state)),
    element("p", { class: "caption" }, section.caption),
    viewers.length > 0 && grid(columnsFor(section), viewers.map((viewer) => viewer.figure)),
    section.charts.length > 0 && grid(section.columns, section.charts.map((chart) => chartFigure(chart, section.columns))),
  );
  document.querySelector("main").append(made);

  const refresh = () => viewers.forEach((viewer) => viewer.refresh());
  refresh();
  addEventListener("resize", refresh);
  matchMedia("print").addEventListener("change", refresh);
  setInterval(() => {
    if (state.compare !== "flicker") return;
    state.phase = 1 - state.phase;
    for (const viewer of viewers) viewer.draw();
  }, FLICKER_MILLISECONDS);
}

loadLayers().then(() => {
  data.sections.forEach(addSection);
  document.body.classList.add("drawn");
});
