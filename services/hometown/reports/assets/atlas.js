// A Mercator map on Plotly's plain axes, which need neither tiles nor WebGL.
// A mark is {latitude, longitude, radius, label, detail, colour, isRing}; its radius is in pixels.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const STYLE = getComputedStyle(document.documentElement);
const colour = (name) => STYLE.getPropertyValue(`--${name}`).trim();
const FONT = { family: STYLE.fontFamily, size: 12, color: colour("ink") };
// Plotly reads some markup in its text.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;");

async function plot(element, traces, layout, config = {}) {
  const options = { displayModeBar: false, responsive: true, showTips: false, ...config };
  await Plotly.react(element, traces, { font: FONT, showlegend: false, ...layout }, options);
  // With a viewBox, a picture shrinks to fit the paper.
  for (const picture of element.querySelectorAll(".main-svg")) {
    picture.setAttribute("viewBox", `0 0 ${picture.getAttribute("width")} ${picture.getAttribute("height")}`);
  }
}

const RADIANS = Math.PI / 180;
const northing = (latitude) => Math.asinh(Math.tan(Math.max(-85, Math.min(85, latitude)) * RADIANS)) / RADIANS;
const nearestCopy = (longitude, middle) => longitude + 360 * Math.round((middle - longitude) / 360);

async function unpack({ lengths, steps }) {
  const bytes = Uint8Array.from(atob(steps), (each) => each.charCodeAt(0));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Int32Array(await new Response(inflated).arrayBuffer());
  let at = 0, east = 0, north = 0;
  return lengths.map((length) => {
    const x = new Float32Array(length), y = new Float32Array(length);
    const box = [Infinity, -Infinity, Infinity, -Infinity];
    for (let i = 0; i < length; i++) {
      x[i] = (east += values[at++]) / DATA.outlines.stepsADegree;
      y[i] = northing((north += values[at++]) / DATA.outlines.stepsADegree);
      box[0] = Math.min(box[0], x[i]); box[1] = Math.max(box[1], x[i]);
      box[2] = Math.min(box[2], y[i]); box[3] = Math.max(box[3], y[i]);
    }
    return { x, y, box };
  });
}

class Atlas {
  static FINE_BELOW = 0.025; // Degrees a pixel, as are the next two.
  static CLOSEST = 0.0005;
  static CLOSEST_FIT = 0.003;
  static KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

  // `marksNow` is asked for the marks at each drawing, and `everything` for the places to fit.
  constructor(marksNow, everything) {
    Object.assign(this, { marksNow, everything, shapes: {}, drawing: Promise.resolve() });
    this.element = document.getElementById("atlas");
    this.ruler = document.createElement("canvas").getContext("2d");
    this.ruler.font = `${FONT.size}px ${FONT.family}`;
    this.fit(everything()).then(() => this.listen());
  }

  get size() { return [this.element.clientWidth, this.element.clientHeight]; }

  // Shows these places, going round the Earth whichever way is shorter.
  fit(places) {
    if (!places.length) places = [-120, 0, 140].map((longitude) => ({ latitude: 20, longitude }));
    const xs = places.map((each) => each.longitude).sort((a, b) => a - b);
    const ys = places.map((each) => northing(each.latitude)).sort((a, b) => a - b);
    let west = xs[0], span = xs.at(-1) - west;
    for (let i = 1; i < xs.length; i++) {
      const around = xs[i - 1] + 360 - xs[i];
      if (around < Math.min(span, 180)) [west, span] = [xs[i], around];
    }
    const [width, height] = this.size, rise = ys.at(-1) - ys[0];
    const scale = Math.max(span / (width - 70), rise / (height - 70), Atlas.CLOSEST_FIT);
    return this.look(west + span / 2, ys[0] + rise / 2, scale);
  }

  look(x, y, scale) {
    scale = Math.min(Math.max(scale, Atlas.CLOSEST), 450 / this.size[0]);
    this.view = { x: nearestCopy(x, 0), y: Math.max(-150, Math.min(150, y)), scale };
    return this.draw();
  }

  zoom(factor) { this.look(this.view.x, this.view.y, this.view.scale / factor); }

  pixelOf(place) {
    const { x, y, scale } = this.view, [width, height] = this.size;
    return [width / 2 + (nearestCopy(place.longitude, x) - x) / scale, height / 2 - (northing(place.latitude) - y) / scale];
  }

  // A test of whether a place is in view, or within so many views' lengths of it.
  viewer(margin = 0) {
    const { x, y, scale } = this.view, [across, down] = this.size.map((side) => side * scale * (0.5 + margin));
    return (place) => Math.abs(nearestCopy(place.longitude, x) - x) <= across && Math.abs(northing(place.latitude) - y) <= down;
  }

  // Drawings take turns, and those that a later one has overtaken are skipped.
  draw() {
    const turn = (this.turn = {});
    this.element.setAttribute("aria-busy", "true");
    return (this.drawing = this.drawing.then(async () => {
      if (turn !== this.turn) return;
      const detail = this.view.scale < Atlas.FINE_BELOW ? "fine" : "coarse";
      const layers = Object.entries(DATA.outlines[detail]);
      this.shapes[detail] ??= Object.fromEntries(await Promise.all(layers.map(async ([name, packed]) => [name, await unpack(packed)])));
      await this.paint(this.shapes[detail]);
      if (turn === this.turn) this.element.setAttribute("aria-busy", "false");
    }));
  }

  paint(shapes) {
    const { x, y, scale } = this.view, [width, height] = this.size;
    const axis = (middle, side) => ({ visible: false, range: [middle - side * scale / 2, middle + side * scale / 2] });
    const filled = (name) => ({ fill: "toself", fillcolor: colour(name), line: { color: colour("coast"), width: 0.6 } });
    const marks = this.marksNow(this).filter(this.viewer(0.5));
    const traces = [
      this.outline(shapes.land, filled("land")),
      this.outline(shapes.lakes, filled("sea")),
      this.outline(shapes.states, { line: { color: colour("state-line"), width: 0.7 } }),
      this.outline(shapes.countries, { line: { color: colour("country-line"), width: 1 } }),
      this.circles(marks),
      this.labels(marks),
    ];
    const layout = {
      xaxis: axis(x, width), yaxis: { ...axis(y, height), scaleanchor: "x" },
      margin: { l: 0, r: 0, t: 0, b: 0 }, plot_bgcolor: colour("sea"),
      dragmode: "pan", hovermode: "closest", hoverlabel: { bgcolor: "white", font: FONT },
    };
    return plot(this.element, traces, layout, { scrollZoom: true, doubleClick: false });
  }

  // One trace of the shapes in and around the view, without points less than a pixel apart.
  outline(shapes, style) {
    const { x, y, scale } = this.view, [across, down] = this.size.map((side) => side * scale);
    const xs = [], ys = [];
    for (const shift of [-360, 0, 360]) {
      for (const shape of shapes) {
        const [west, east, south, north] = shape.box;
        if (west + shift > x + across || east + shift < x - across || south > y + down || north < y - down) continue;
        if (style.fill && east - west + north - south < 3 * scale) continue;
        for (let i = 0, last = 0; i < shape.x.length; i++) {
          const gap = Math.abs(shape.x[i] - shape.x[last]) + Math.abs(shape.y[i] - shape.y[last]);
          if (i && i < shape.x.length - 1 && gap < scale) continue;
          // Points far outside are moved to a frame around the view, which leaves fills as they were.
          const px = Math.max(x - across, Math.min(x + across, shape.x[last = i] + shift));
          const py = Math.max(y - down, Math.min(y + down, shape.y[i]));
          if (px !== xs.at(-1) || py !== ys.at(-1)) { xs.push(px); ys.push(py); }
        }
        xs.push(null); ys.push(null);
      }
    }
    return { x: xs, y: ys, mode: "lines", hoverinfo: "skip", ...style };
  }

  positions(places) {
    return { x: places.map((each) => nearestCopy(each.longitude, this.view.x)), y: places.map((each) => northing(each.latitude)) };
  }

  // Small marks lie on top of large ones, and rings on top of all, so that nothing is hidden.
  circles(marks) {
    const ordered = [...marks].sort((a, b) => !!a.isRing - !!b.isRing || b.radius - a.radius);
    const each = (value) => ordered.map(value);
    return {
      ...this.positions(ordered), name: "marks", mode: "markers", hoverinfo: "text",
      hovertext: each((mark) => mark.detail.map(plain).join("<br>")),
      marker: {
        size: each((mark) => 2 * mark.radius), opacity: 1,
        color: each((mark) => (mark.isRing ? "#00000000" : `${colour(mark.colour)}99`)),
        line: { color: each((mark) => (mark.isRing ? colour(mark.colour) : "white")), width: each((mark) => (mark.isRing ? 2 : 0.7)) },
      },
    };
  }

  // Each name goes on the first side of its mark where it covers no other name. Cities come last.
  labels(marks) {
    const [width, height] = this.size, isInView = this.viewer(), taken = [[0, 0, 52, 130]], placed = [];
    const cities = DATA.cities.map(([label, latitude, longitude]) => ({ label, latitude, longitude, radius: 0, isCity: true }));
    const named = marks.filter((mark) => mark.label && isInView(mark)).slice(0, 200);
    for (const mark of named.filter((each) => each.radius > 8).slice(0, 20)) {
      const [px, py] = this.pixelOf(mark), reach = 0.7 * mark.radius;
      taken.push([px - reach, py - reach, px + reach, py + reach]);
    }
    const known = new Set(named.map((mark) => mark.label));
    const landmarks = cities.filter((city) => isInView(city) && !known.has(city.label)).slice(0, this.view.scale < Atlas.FINE_BELOW ? 12 : 0);
    for (const mark of [...named, ...landmarks]) {
      const [px, py] = this.pixelOf(mark), half = this.ruler.measureText(mark.label).width / 2 + 3;
      const beside = mark.radius + half, above = mark.radius + 8;
      for (const [dx, dy] of mark.isCity ? [[0, 0]] : [[beside, 0], [-beside, 0], [0, -above], [0, above], [beside, -above], [-beside, above]]) {
        const box = [px + dx - half, py + dy - 9, px + dx + half, py + dy + 9];
        const isInside = box[0] > 0 && box[1] > 0 && box[2] < width && box[3] < height;
        if (!isInside || taken.some((b) => box[0] < b[2] && b[0] < box[2] && box[1] < b[3] && b[1] < box[3])) continue;
        taken.push(box, [px - 4, py - 4, px + 4, py + 4]);
        placed.push({ ...mark, dx, dy });
        break;
      }
      if (placed.length > (width * height) / 14000) break;
    }
    const { x, y } = this.positions(placed), { scale } = this.view;
    return {
      x: x.map((each, i) => each + placed[i].dx * scale), y: y.map((each, i) => each - placed[i].dy * scale),
      name: "labels", mode: "text", hoverinfo: "skip", text: placed.map((mark) => plain(mark.label)),
      textfont: { color: placed.map((mark) => colour(mark.isCity ? "faint" : mark.isRing ? "second-ink" : "ink")) },
    };
  }

  listen() {
    this.element.on("plotly_relayout", (change) => {
      const { xaxis: { range: across }, yaxis: { range: down } } = this.element.layout;
      if (change.autosize || this.pinch) this.draw();
      else this.look((across[0] + across[1]) / 2, (down[0] + down[1]) / 2, (across[1] - across[0]) / this.size[0]);
    });
    const actions = { in: () => this.zoom(2), out: () => this.zoom(0.5), all: () => this.fit(this.everything()) };
    for (const button of document.querySelectorAll("[data-zoom]")) button.onclick = actions[button.dataset.zoom];
    this.element.onkeydown = (event) => {
      const { x, y, scale } = this.view, step = Atlas.KEYS[event.key];
      const action = { "+": actions.in, "=": actions.in, "-": actions.out, Home: actions.all }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || !(step || action)) return;
      event.preventDefault();
      if (step) this.look(x + step[0] * 120 * scale, y + step[1] * 120 * scale, scale);
      else action();
    };
    // Plotly pans by touch, but does not know a pinch.
    const onTouch = ({ touches }) => {
      if (touches.length !== 2) return void (touches.length || setTimeout(() => (this.pinch = null)));
      const gap = Math.hypot(touches[0].clientX - touches[1].clientX, touches[0].clientY - touches[1].clientY);
      if (this.pinch) this.zoom(gap / this.pinch);
      this.pinch = gap;
    };
    for (const name of ["touchstart", "touchmove", "touchend"]) this.element.addEventListener(name, onTouch, { capture: true, passive: true });
  }
}
