// Histograms and scatter plots.
/* global element, css, ticks, swatch */
/* exported chartFigure */

function chartFigure(chart, columns) {
  const width = 1200 / columns;
  const height = 230;
  const [left, right, top, bottom] = [56, width - 12, 8, height - 40];
  const along = ([from, to], start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);
  const x = along(chart.xRange, left, right);
  const y = along(chart.yRange, bottom, top);
  const plot = element("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": chart.title });
  const path = (d, style) => plot.append(element("path", { d, fill: "none", ...style }));
  const text = (words, place) => plot.append(element("text", { "text-anchor": "middle", ...place }, words));

  for (const { value, label } of ticks(Math.min(...chart.yRange), Math.max(...chart.yRange), 6)) {
    path(`M${left},${y(value)}H${right}`, { stroke: "#e6eaee" });
    text(label, { x: left - 5, y: y(value) + 4, "text-anchor": "end" });
  }
  const letters = Math.max(5, ...ticks(...chart.xRange, (right - left) / 46).map((tick) => tick.label.length));
  for (const { value, label } of ticks(...chart.xRange, (right - left) / (7 * letters + 11))) {
    path(`M${x(value)},${bottom}v4`, { stroke: "#59636e" });
    text(label, { x: x(value), y: bottom + 17 });
  }
  text(chart.xLabel, { x: (left + right) / 2, y: height - 5 });
  text(chart.yLabel, { transform: `translate(11,${(top + bottom) / 2}) rotate(-90)` });

  for (const series of chart.series) {
    const colour = css(series.colour);
    if (series.x.length > 0) {
      const dots = series.x.map((value, k) => `M${x(value).toFixed(1)},${y(series.y[k]).toFixed(1)}h0`);
      const size = series.x.length > 300 ? 3 : 7;
      path(dots.join(""), { stroke: colour, "stroke-width": size, "stroke-linecap": "round", opacity: 0.75 });
    } else {
      const steps = series.y.map((count) => `V${y(count)}h${(right - left) / series.y.length}`);
      const alone = chart.series.length === 1;
      const style = { stroke: colour, "stroke-width": 1.5, fill: colour, "fill-opacity": alone ? 0.7 : 0.12 };
      path(`M${left},${bottom}${steps.join("")}V${bottom}`, style);
    }
  }
  path(`M${left},${top}V${bottom}H${right}`, { stroke: "#59636e" });

  const names = chart.series.filter((series) => series.name).map((series) => swatch(css(series.colour), series.name));
  return element(
    "figure",
    { "data-chart": chart.title },
    element("figcaption", {}, chart.title),
    plot,
    element("div", { class: "key" }, ...names),
    chart.note && element("p", { class: "note" }, chart.note),
  );
}
