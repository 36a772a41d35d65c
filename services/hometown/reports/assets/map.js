// The page of people and incidents: its filters, its two lists and its marks. See map.py.
"use strict";

const LEVELS = ["country", "state", "town"];
const FEWEST_AREAS_IN_VIEW = 6; // With fewer, the map shows the next finer level.
const ROWS_AT_ONCE = 50;
const MOST_RINGS = 1500;
const REFRESH_MS = 5000;

const byId = (id) => document.getElementById(id);
const figure = (value) => Math.round(value).toLocaleString("en");
const minute = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const interval = (area) => (area.users_low === null ? "" : `${figure(area.users_low)}–${figure(area.users_high)}`);

let content = DATA.content;
const rowLimits = { areas: ROWS_AT_ONCE, incidents: ROWS_AT_ONCE };
const listed = {};

function element(name, ...children) {
  const made = document.createElement(name);
  made.append(...children);
  return made;
}

function matcher() {
  const words = folded(byId("search").value).split(/[\s,]+/).filter(Boolean);
  return (...texts) => !words.length || words.every((word) => folded(texts.join(" ")).includes(word));
}

function chosenAreas(atlas) {
  const matches = matcher(), level = byId("level").value;
  const found = content.areas.filter((area) => matches(area.name, area.code));
  const at = (wanted) => found.filter((area) => area.level === wanted);
  if (level) return at(level);
  if (byId("search").value.trim()) return found;
  const isInView = atlas.viewer(), inView = LEVELS.map((each) => at(each).filter(isInView).length);
  const first = inView.findIndex((count) => count >= FEWEST_AREAS_IN_VIEW);
  return at(LEVELS[first < 0 ? inView.lastIndexOf(Math.max(...inView)) : first]);
}

function chosenIncidents() {
  const matches = matcher();
  // An empty field gives NaN, which no comparison holds for.
  const [from, until] = ["from", "until"].map((id) => Date.parse(`${byId(id).value}Z`));
  return content.incidents.filter((each) =>
    (each.status !== "event" || byId("events").checked) &&
    !(Date.parse(each.ended_at) < from) && !(Date.parse(each.started_at) >= until + 60_000) &&
    matches(each.name, ...each.terms, ...each.towns));
}

function curve(series) {
  if (!series.length) return "";
  const make = (name, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const pair of Object.entries(attributes)) made.setAttribute(...pair);
    return made;
  };
  // A bar for each window. Windows without posts are missing from the series.
  const times = series.map(([time]) => Date.parse(time));
  const step = times.slice(1).reduce((least, time, i) => Math.min(least, time - times[i]), times.at(-1) - times[0] || 1);
  const span = Math.max(times.at(-1) + step - times[0], 6 * step), across = (time) => (100 * (time - times[0])) / span;
  const [peakTime, peak] = series.reduce((a, b) => (b[1] > a[1] ? b : a));
  const points = series.map(([, users], i) => {
    const left = across(times[i]), right = across(times[i] + step), top = 24 - (22 * users) / (peak || 1);
    return `${left},24 ${left},${top} ${right},${top} ${right},24`;
  });
  const said = `${figure(peak)} people at the peak, ${minute(peakTime)}`;
  const picture = make("svg", { viewBox: "0 0 100 25", class: "curve", role: "img", "aria-label": said });
  picture.append(make("title", {}), make("polyline", { points: ["0,24", ...points, "100,24"].join(" ") }));
  picture.firstChild.append(said);
  return picture;
}

function link(place) {
  const button = element("button", place.name);
  button.className = "link";
  button.onclick = () => {
    const reach = { country: 12, state: 3, town: 0.3 }[place.level] ?? Math.max(0.3, place.radius_km / 90);
    atlas.fit([-reach, reach].map((by) => ({ latitude: place.latitude + by, longitude: place.longitude + by })));
    atlas.element.scrollIntoView({ block: "nearest" });
  };
  return button;
}

// A list is only rebuilt when it has changed, and then keeps the keyboard's place.
function list(id, items, total, noun, cellsOf) {
  const section = byId(id), body = section.querySelector("tbody"), shown = items.slice(0, rowLimits[id]);
  const rest = items.length < total ? ` The filters leave out ${figure(total - items.length)} more.` : "";
  section.querySelector("p").textContent = `${figure(shown.length)} of ${figure(items.length)} ${noun}, largest first.${rest}`;
  section.querySelector(".more").hidden = shown.length === items.length;
  if (listed[id] === (listed[id] = JSON.stringify(shown))) return;
  const focused = [...body.querySelectorAll("button")].indexOf(document.activeElement);
  const styles = [...section.querySelectorAll("th")].map((heading) => heading.className);
  const cell = (value, i) => Object.assign(element("td", value), { className: styles[i] });
  body.replaceChildren(...shown.map((item) => element("tr", ...cellsOf(item).map(cell))));
  body.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
}

function radiusAmong(items, largest) {
  const most = items.reduce((a, each) => Math.max(a, each.users), 1);
  const fitting = largest * Math.min(1, byId("atlas").clientWidth / 600);
  return (item) => Math.max(3, fitting * Math.sqrt(item.users / most));
}

function marksNow(atlas) {
  const areas = chosenAreas(atlas), incidents = chosenIncidents(), levels = new Set(areas.map((area) => area.level));
  const noun = levels.size === 1 ? { country: "countries", state: "states", town: "towns" }[areas[0].level] : "areas";
  const kinds = content.incidents.filter((each) => each.status !== "event" || byId("events").checked);
  list("areas", areas, areas.length, noun, (area) => [link(area), figure(area.users), interval(area)]);
  list("incidents", incidents, kinds.length, byId("incidents").querySelector("h2").textContent.toLowerCase(), (each) => [
    element("div", link(each), element("p", each.terms.join(", "))),
    element("div", minute(each.started_at), element("p", each.status)),
    curve(each.series), figure(each.users),
  ]);

  const near = incidents.filter(atlas.viewer()), rings = near.slice(0, MOST_RINGS);
  byId("crowded").textContent = near.length > MOST_RINGS ? `Only the largest ${figure(MOST_RINGS)} of the ${figure(near.length)} rings in view are drawn. Zoom in or filter for the rest.` : "";
  const areaRadius = radiusAmong(areas, 26), ringRadius = radiusAmong(incidents, 22);
  const ringMarks = rings.map((each, i) => ({
    ...each, radius: ringRadius(each), colour: "second", isRing: true, label: i < 20 && rings.findIndex((other) => other.terms[0] === each.terms[0]) === i ? each.terms[0] : "",
    detail: [each.name, `${minute(each.started_at)} UTC, ${figure(each.users)} people`, each.terms.slice(0, 5).join(", ")],
  }));
  const areaMarks = areas.map((area) => ({
    ...area, radius: areaRadius(area), colour: "main", label: area.name.split(",")[0],
    detail: [area.name, `${figure(area.users)} people${interval(area) && ` (${interval(area)})`}`],
  }));
  return [...ringMarks, ...areaMarks];
}

// The incidents, and the finest areas, that the filters leave.
function everything() {
  const level = LEVELS.findLast((each) => content.areas.some((area) => area.level === each));
  const matches = matcher(), areas = content.areas.filter((area) => matches(area.name, area.code));
  const finest = areas.filter((area) => area.level === level);
  return [...(finest.length ? finest : areas), ...chosenIncidents()];
}

function describe() {
  byId("summary").textContent = content.summary;
  byId("notes").replaceChildren(...content.notes.map((note) => element("li", note)));
  byId("method").textContent = content.notes[0];
  byId("areas").classList.toggle("bare", content.areas.every((area) => area.users_low === null));
  byId("incidents").classList.toggle("bare", content.incidents.every((each) => !each.series.length));
  const kinds = new Set(content.incidents.map((each) => each.status === "event"));
  byId("events").parentElement.hidden = kinds.size < 2;
  if (kinds.size < 2) byId("events").checked = kinds.has(true);
  byId("incidents").querySelector("h2").textContent = kinds.has(true) && kinds.size < 2 ? "Events" : "Incidents";
}

async function keepCurrent() {
  try {
    const response = await fetch("content.json", { cache: "no-store" });
    if (!response.ok) throw new Error(await response.text());
    content = await response.json();
    describe();
    await atlas.draw();
    byId("live").textContent = `Live. Last heard at ${new Date().toISOString().slice(11, 19)} UTC.`;
  } catch (error) {
    byId("live").textContent = `Out of date, and trying again. ${error.message}`;
  }
  setTimeout(keepCurrent, REFRESH_MS);
}

describe();
const atlas = new Atlas(marksNow, everything);
byId("filters").oninput = () => atlas.draw();
byId("filters").onsubmit = (event) => { event.preventDefault(); atlas.fit(everything()); };
for (const id of Object.keys(rowLimits)) {
  byId(id).querySelector(".more").onclick = () => { rowLimits[id] *= 4; atlas.draw(); };
}
if (DATA.isLive) keepCurrent();
