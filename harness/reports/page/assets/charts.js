// Draws the charts of harness/figures with Observable Plot. Names reach the page as text alone.
// On a logarithmic vertical axis the heights are logarithms, since a value may lie below 1e-308.
"use strict";
const DATA = JSON.parse(document.getElementById("data").textContent);
const DASHES = ["6 3", "1.5 3", "7 3 1.5 3", "9 3 1.5 3 1.5 3", "14 3"];
const INSET = 5; // pixels within the frame, so that a line along its edge is whole
const GREY = "#666";
const [MOST_PANELS, MOST_LINES, FEW_PLACES, PANEL_HEIGHT] = [12, 10, 5, 270];

function power(height, digits = 6) {
  if (Math.abs(height) < 4.5) return `${Number((10 ** height).toPrecision(digits))}`;
  const [mantissa, carry] = (10 ** (height - Math.floor(height))).toExponential(digits - 1).split("e");
  return `${Number(mantissa)}e${Math.floor(height) + Number(carry)}`;
}

// A scale whose first and last ticks enclose all the values, to within this share of a step.
const OVERHANG = 0.1;
function scale(values, isLog, count) {
  let [low, high] = d3.extent(values.length ? values : [0]);
  const isWhole = values.every(Number.isInteger);
  if (high - low <= 1e-5 * (isLog ? 1 : Math.abs(high))) {
    const margin = isLog ? 0.2 : isWhole ? 1 : Math.abs(high) / 10;
    [low, high] = [low - margin, high + margin];
  }
  let ticks;
  if (isLog && high - low < 2.5) {
    const decade = Math.floor(low);
    const ends = [10 ** (low - decade), 10 ** (high - decade)];
    const round = high - low < 0.8
      ? d3.ticks(...d3.nice(...ends, count), count)
      : d3.cross([1, 10, 100, 1000, 10000], [1, 2, 5], (a, b) => a * b);
    const all = round.filter((value) => value > 0).map((value) => decade + Math.log10(value));
    ticks = all.slice(Math.max(d3.bisectRight(all, low + 1e-9) - 1, 0), d3.bisectLeft(all, high - 1e-9) + 1);
  } else {
    const step = Math.max(d3.tickStep(low, high, count), isLog || isWhole ? 1 : 0);
    ticks = d3.range(Math.floor(low / step + OVERHANG), Math.ceil(high / step - OVERHANG) + 1).map((k) => k * step);
  }
  const tickFormat = isLog ? (height) => power(height, 5) : (value) => `${Number(value.toPrecision(8))}`;
  return { domain: [Math.min(low, ticks[0]), Math.max(high, ticks.at(-1))], ticks, tickFormat, grid: true };
}

function pointsOf(curve, panel) {
  const [open, zero, least] = [curve.open, curve.zero, curve.least].map((indices) => new Set(indices));
  const text = (height) => (panel.y.log ? power(height) : `${height}`);
  return curve.x.map((x, i) => {
    const [y, low, high] = [curve.y, curve.low, curve.high].map((heights) => heights?.[i] ?? NaN);
    const value = zero.has(i) ? "exactly 0" : (least.has(i) && Number.isNaN(low) ? "at least " : "") + text(y) + (open.has(i) ? " (unresolved)" : "");
    const lines = [curve.label, `${panel.x.label}: ${panel.x.names[x] ?? x}`, `${curve.role || panel.y.label}: ${value}`];
    if (Number.isFinite(low + high)) lines.push(`interval: ${text(low)} to ${text(high)}`);
    const title = lines.filter(Boolean).join("\n");
    return { x: panel.x.log ? Math.log10(x) : x, y, low, high, title, isOpen: open.has(i), isZero: zero.has(i), isLeast: least.has(i) };
  }).filter((point) => Number.isFinite(point.x));
}

function drawPanel(panel, key, width, height) {
  const curves = panel.curves.map((curve) => [curve, pointsOf(curve, panel)]);
  const points = curves.flatMap(([, own]) => own);
  const limits = panel.y.limits.map((limit) => (limit !== null && panel.y.log ? Math.log10(limit) : limit));
  const within = (h) => Number.isFinite(h) && h >= (limits[0] ?? h) && h <= (limits[1] ?? h);
  const x = scale(points.map((point) => point.x), panel.x.log, width < 500 ? 4 : 8);
  const places = d3.sort(new Set(panel.curves.flatMap((curve) => curve.x)));
  if (places.length <= FEW_PLACES && places.every(Number.isInteger) && (panel.x.log || places.length === 1)) {
    x.ticks = panel.x.log ? places.filter((place) => place > 0).map(Math.log10) : places;
    if (x.ticks.length > 1) x.domain = d3.extent(x.ticks);
  }
  const { names } = panel.x;
  if (names.length) Object.assign(x, { domain: [-0.5, names.length - 0.5], ticks: d3.range(names.length), tickFormat: (place) => names[place] });
  const heights = [limits[0], ...points.flatMap((point) => [point.y, point.low, point.high])];
  const y = scale(heights.filter(within), panel.y.log, 5);
  for (const point of points) if (point.isZero) point.y = y.domain[0];
  const marks = curves.flatMap(([curve, own]) => {
    const colour = key.colour(curve);
    const line = { x: "x", y: (p) => (p.isOpen || p.isZero || p.isLeast ? NaN : p.y), stroke: colour, clip: true };
    const dot = { x: "x", y: "y" };
    if (curve.role && (own.length === 1 || curve.joined === false)) return Plot.dot(own, { ...dot, symbol: "plus", stroke: colour });
    if (curve.role) return Plot.line(own, { ...line, strokeWidth: 1.1, strokeDasharray: key.dashes(curve) });
    const band = { x: "x", y1: "low", y2: "high", clip: true };
    const isLine = curve.joined && own.length > 1;
    const hasBand = (i) => Number.isFinite(own[i]?.low + own[i]?.high);
    const plain = own.filter((p) => !p.isOpen && !p.isZero && !p.isLeast && within(p.y));
    return [
      curve.low && isLine && Plot.areaY(own, { ...band, fill: colour, fillOpacity: 0.18 }),
      curve.low && Plot.ruleX(own.filter((_, i) => !isLine || !(hasBand(i - 1) || hasBand(i + 1))), { ...band, stroke: colour }),
      isLine && Plot.line(own, line),
      (plain.length <= 40 || !isLine) && Plot.dot(plain, { ...dot, fill: colour, r: 2.5 }),
      curve.open.length > 0 && Plot.dot(own.filter((p) => p.isOpen), { ...dot, stroke: colour, strokeWidth: 1 }),
      curve.least?.length > 0 && Plot.dot(own.filter((p) => p.isLeast), { ...dot, symbol: "triangle", stroke: colour, r: 4 }),
      curve.zero.length > 0 && Plot.text(own.filter((p) => p.isZero), { ...dot, text: () => "▼", fill: colour, dy: -4 }),
    ].filter(Boolean);
  });
  const events = Object.entries(panel.marks).map(([text, at]) => ({ text, x: panel.x.log ? Math.log10(at) : at }));
  return Plot.plot({
    width, height, marginTop: 26, marginBottom: 38, marginRight: 20,
    marginLeft: 16 + 6.5 * d3.max(y.ticks, (tick) => y.tickFormat(tick).length),
    style: { fontSize: "11px" },
    x: { ...x, inset: INSET, label: panel.x.label, labelAnchor: "center", labelArrow: "none" },
    y: { ...y, inset: INSET, label: panel.y.label, labelArrow: "none" },
    marks: [
      Plot.ruleX(events, { x: "x", stroke: GREY }),
      Plot.text(events, { x: "x", text: "text", frameAnchor: "top", textAnchor: "end", dx: -3 }),
      ...marks,
      Plot.tip(points.filter((point) => Number.isFinite(point.y)), Plot.pointer({ x: "x", y: "y", title: "title", lineWidth: 18 })),
    ],
  });
}

const seriesOf = (curve) => curve.series ?? curve.label;
const rolesOf = (curves) => [...new Set(curves.map((curve) => curve.role))].filter(Boolean);

// Each series' colour and each role's dashes, and the legend's entries. `series` and `roles` may list
// those that the filter hides, so that the others keep their looks.
function keyOf(curves, series = curves.map(seriesOf), roles = rolesOf(curves)) {
  const places = new Map([...new Set(series)].filter((each) => each !== null).map((each, place) => [each, place]));
  const colours = [...d3.schemeCategory10, ...d3.schemeDark2, ...d3.schemePaired];
  const colour = (curve) => (curve.label === null ? GREY : colours[places.get(seriesOf(curve)) % colours.length]);
  const dashes = ({ role }) => DASHES[roles.indexOf(role) % DASHES.length];
  const named = new Map(curves.filter(({ label }) => label).map((curve) => [curve.label, colour(curve)]));
  const entries = [
    ...[...named].map(([text, its]) => ({ text, colour: its, dashes: "none" })),
    ...rolesOf(curves).map((role) => ({ text: role, colour: GREY, dashes: dashes({ role }) })),
    curves.some((curve) => curve.open.length) && { text: "○ unresolved (upper estimate)" },
    curves.some((curve) => curve.least?.length) && { text: "△ not surely reached (no upper limit)" },
    curves.some((curve) => curve.zero.length) && { text: "▼ exactly 0" },
  ].filter(Boolean);
  return { colour, dashes, entries };
}

function swatch(parent, x, y) {
  parent.append("path").attr("d", (entry, i) => `M${x},${y(i)}h24`).attr("stroke-width", 2)
    .attr("stroke", (entry) => entry.colour).attr("stroke-dasharray", (entry) => entry.dashes);
}

function addLegend(parent, key) {
  const items = parent.append("ul").attr("class", "legend").selectAll("li").data(key.entries).join("li");
  swatch(items.filter((entry) => entry.colour).append("svg").attr("width", 28).attr("height", 8), 0, () => 4);
  items.append("span").text((entry) => entry.text);
}

// A drawn panel with its legend, as the address of a file that stands alone.
function svgFile(drawn, key) {
  const svg = d3.select(drawn.cloneNode(true));
  const top = Number(svg.attr("height")) + 12;
  const height = top + 16 * key.entries.length;
  svg.attr("height", height).attr("viewBox", `0 0 ${svg.attr("width")} ${height}`);
  const items = svg.append("g").attr("text-anchor", "start").selectAll("g").data(key.entries).join("g");
  swatch(items, 20, (i) => top + 16 * i - 4);
  items.append("text").attr("x", 50).attr("y", (_, i) => top + 16 * i).text((entry) => entry.text);
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg.node()))}`;
}

// One panel in a box of a fixed size, so that a change of it moves nothing, with a link that saves it.
function drawAlone(element, panel, key, link) {
  const parent = d3.select(element).html("");
  link.style.visibility = panel.curves.length ? "" : "hidden";
  if (!panel.curves.length) return;
  const drawn = drawPanel(panel, key, Math.min(element.clientWidth, 760), PANEL_HEIGHT);
  parent.append(() => drawn);
  addLegend(parent, key);
  link.href = svgFile(drawn, key);
}

// Fill `element` with the curves of `panels` that show one of the cells that `isShown` accepts.
function drawChart(element, panels, isShown = () => true) {
  const kept = panels
    .map((panel) => ({ ...panel, curves: panel.curves.filter((c) => !c.cells.length || c.cells.some(isShown)) }))
    .filter((panel, i) => panel.curves.some((c) => c.cells.length) || panels[i].curves.every((c) => !c.cells.length));
  let isCut = kept.length > MOST_PANELS;
  const shown = kept.slice(0, MOST_PANELS).map((panel) => {
    const labels = [...new Set(panel.curves.map((curve) => curve.label))].filter((label) => label !== null);
    const few = new Set(labels.length > 3 * MOST_LINES ? labels.slice(0, MOST_LINES) : labels);
    isCut ||= few.size < labels.length;
    return { ...panel, curves: panel.curves.filter((curve) => curve.label === null || few.has(curve.label)) };
  });
  element.closest("figure").hidden = !shown.length;
  const parent = d3.select(element).html("");
  const across = Math.max(1, Math.min(shown.length, Math.floor(element.clientWidth / 340)));
  const width = Math.min(Math.floor(element.clientWidth / across) - 1, 720);
  const every = panels.flatMap((panel) => panel.curves);
  const key = keyOf(shown.flatMap((panel) => panel.curves), every.map(seriesOf), rolesOf(every));
  const boxes = parent.append("div").attr("class", "panels").selectAll("div").data(shown).join("div");
  boxes.style("width", `${width}px`).append("p").attr("class", "title").text((panel) => panel.title);
  boxes.append((panel) => drawPanel(panel, key, width, PANEL_HEIGHT));
  addLegend(parent, key);
  if (isCut) parent.append("p").attr("class", "note").text("These are the first panels and lines. The filter shows others.");
}
