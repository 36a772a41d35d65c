// Draws the charts and the map that evaluation.py describes.
"use strict";

function drawCharts() {
  for (const element of document.querySelectorAll("[data-chart]")) {
    const { x, y, lines, guide } = DATA.charts[element.dataset.chart];
    const axis = (given) => ({ fixedrange: true, automargin: true, zeroline: false, ticklabelstandoff: 5, gridcolor: colour("rule"), ...given });
    const traces = lines.map((line) => ({
      x: line.x, y: line.y, hovertext: line.details, hoverinfo: "text", mode: "lines+markers",
      line: { color: colour(line.colour) }, cliponaxis: false,
    }));
    if (guide) traces.push({ ...guide, mode: "lines", hoverinfo: "skip", line: { color: colour("faint"), dash: "dash", width: 1 } });
    plot(element, traces, { xaxis: axis(x), yaxis: axis(y), margin: { l: 56, r: 20, t: 10, b: 44 }, dragmode: false });
  }
}

drawCharts();
addEventListener("resize", drawCharts);
const most = Math.max(...DATA.towns.map((town) => town.users));
const marks = DATA.towns.map((town) => ({ ...town, radius: Math.max(3, 22 * Math.sqrt(town.users / most)) }));
const atlas = new Atlas(() => marks, () => marks);
