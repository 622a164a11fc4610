// Draws the cells that the reader ticks. Names reach the page as text nodes alone.
"use strict";
const CURVES = new Map(Object.entries(JSON.parse(document.getElementById("curves").textContent)));
const COLOURS = ["#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd",
                 "#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf"];
const [WIDTH, LEFT, RIGHT, TOP, BOTTOM] = [760, 76, 740, 12, 330];
const [X, Y, IS_OK, DASHED, LOW, HIGH] = [0, 1, 2, 3, 4, 5];

function add(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

// `values` are logarithms already if `isLog`, since a residual may lie below 1e-308.
function axis(values, from, to, isLog, isWhole = false) {
  let low = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
  let high = values.reduce((a, b) => Math.max(a, b), low);
  const margin = 0.04 * (high - low) || (isLog ? 0.5 : Math.abs(low) / 10 || 1);
  [low, high] = [low - margin, high + margin];
  const isNarrow = isLog && high - low < 2;
  const [first, last] = isNarrow ? [10 ** (low - Math.floor(low)), 10 ** (high - Math.floor(low))] : [low, high];
  const power = 10 ** Math.floor(Math.log10((last - first) / 7));
  let step = power * [1, 2, 5, 10].find((factor) => (last - first) / (power * factor) <= 7);
  if (isWhole || (isLog && !isNarrow)) step = Math.max(step, 1);
  const ticks = [];
  for (let k = Math.ceil(first / step); k * step <= last && ticks.length < 9; k++) {
    const value = Number((k * step).toPrecision(10));
    const text = isNarrow ? `${value}e${Math.floor(low)}` : isLog ? `1e${value}` : `${value}`;
    const at = isNarrow ? Math.log10(value) + Math.floor(low) : value;
    ticks.push([at, isLog && Math.abs(at) < 4.5 ? `${Number(text)}` : text]);
  }
  return { ticks, place: (value) => from + ((value - low) / (high - low)) * (to - from) };
}

function chart(curves) {
  const { x: xName, y: yName, log, dashed } = curves[0];
  const points = curves.flatMap((curve) => curve.points);
  const along = (point) => (xName === "samples" ? Math.log10(point[X]) : point[X]);
  const heights = points.flatMap((point) => [Y, DASHED, LOW, HIGH].map((index) => point[index]));
  const x = axis(points.map(along), LEFT, RIGHT, xName === "samples", xName !== "samples");
  const y = axis(heights.filter(Number.isFinite), BOTTOM, TOP, log);
  const notes = [
    points.some((point) => point[DASHED] !== null) && `dashed: ${dashed}`,
    points.some((point) => point.length > LOW) && `band: ${yName === "risk" ? "95% interval" : "lower to upper"}`,
    points.some((point) => !point[IS_OK]) && "hollow: unresolved (upper estimate)",
    points.some((point) => point[Y] === null) && "▼: exactly 0",
  ].filter(Boolean);
  const figure = document.createElement("figure");
  const height = BOTTOM + 72 + 17 * curves.length;
  const svg = add(figure, "svg", {
    width: WIDTH, height, viewBox: `0 0 ${WIDTH} ${height}`, "font-family": "sans-serif", "font-size": 12,
  });
  for (const [value, text] of x.ticks) {
    add(svg, "path", { d: `M${x.place(value)},${TOP}V${BOTTOM}`, stroke: "#e6e6e6" });
    add(svg, "text", { x: x.place(value), y: BOTTOM + 16, "text-anchor": "middle" }, text);
  }
  for (const [value, text] of y.ticks) {
    add(svg, "path", { d: `M${LEFT},${y.place(value)}H${RIGHT}`, stroke: "#e6e6e6" });
    add(svg, "text", { x: LEFT - 6, y: y.place(value) + 4, "text-anchor": "end" }, text);
  }
  add(svg, "path", { d: `M${LEFT},${TOP}V${BOTTOM}H${RIGHT}`, stroke: "#000", fill: "none" });
  add(svg, "text", { x: (LEFT + RIGHT) / 2, y: BOTTOM + 34, "text-anchor": "middle" }, xName);
  add(svg, "text", { transform: `translate(12,${BOTTOM / 2})rotate(-90)`, "text-anchor": "middle" }, yName);

  const path = (some, index) => {
    let isDown = false;
    return some.map((point) => {
      const wasDown = isDown;
      isDown = Number.isFinite(point[index]) && (index !== Y || point[IS_OK]);
      return isDown ? `${wasDown ? "L" : "M"}${x.place(along(point))},${y.place(point[index])}` : "";
    }).join("");
  };
  curves.forEach((curve, number) => {
    const colour = COLOURS[number % COLOURS.length];
    const line = { stroke: colour, fill: "none" };
    const banded = curve.points.filter((point) => Number.isFinite(point[LOW]) && Number.isFinite(point[HIGH]));
    if (banded.length) {
      const back = path([...banded].reverse(), HIGH).replace("M", "L");
      add(svg, "path", { d: `${path(banded, LOW)}${back}Z`, fill: colour, stroke: colour, opacity: 0.2 });
    }
    add(svg, "path", { ...line, d: path(curve.points, DASHED), "stroke-dasharray": "5 3" });
    add(svg, "path", { ...line, d: path(curve.points, Y), "stroke-width": 1.6 });
    for (const point of curve.points) {
      const cx = x.place(along(point));
      if (point[Y] === null) {
        add(svg, "path", { d: `M${cx},${BOTTOM}l-4,-7h8Z`, fill: colour });
      } else {
        const r = curve.points.length > 64 && point[IS_OK] ? 1 : 2.5;
        add(svg, "circle", { ...line, cx, cy: y.place(point[Y]), r, fill: point[IS_OK] ? colour : "#fff" });
      }
    }
    const level = BOTTOM + 52 + 17 * number;
    add(svg, "path", { ...line, d: `M${LEFT},${level - 4}h22`, "stroke-width": 2 });
    add(svg, "text", { x: LEFT + 28, y: level }, curve.name);
  });
  add(svg, "text", { x: LEFT, y: height - 14, fill: "#57606a" }, notes.join("; "));

  const link = figure.appendChild(document.createElement("figcaption")).appendChild(document.createElement("a"));
  const file = encodeURIComponent(new XMLSerializer().serializeToString(svg));
  Object.assign(link, { textContent: "Save as SVG", download: `${yName}.svg`, href: `data:image/svg+xml,${file}` });
  return figure;
}

function explore(section) {
  const boxes = [...section.querySelectorAll(".cells input")];
  const rows = boxes.map((box) => box.closest("tr"));
  const entries = [...section.querySelectorAll("[data-cell]")];
  const words = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());

  function draw() {
    const picked = boxes.filter((box) => box.checked).map((box) => box.value);
    const alike = new Map();
    for (const curve of picked.map((cell) => CURVES.get(cell))) {
      const axes = `${curve.x} ${curve.y}`;
      alike.set(axes, [...(alike.get(axes) ?? []), curve]);
    }
    section.querySelector(".charts").replaceChildren(...[...alike.values()].map(chart));
    for (const entry of entries) entry.classList.toggle("picked", picked.includes(entry.dataset.cell));
  }
  function pick(chosen) {
    for (const box of boxes) box.checked = chosen.includes(box);
    draw();
  }

  section.querySelector(".cells").addEventListener("change", draw);
  section.querySelector(".clear").addEventListener("click", () => pick([]));
  section.querySelector(".draw").addEventListener("click", () =>
    pick(boxes.filter((box, index) => !box.disabled && !rows[index].hidden).slice(0, COLOURS.length)));
  section.querySelector("[type=search]").addEventListener("input", (event) => {
    const wanted = event.target.value.toLowerCase().split(/\s+/);
    rows.forEach((row, index) => { row.hidden = !wanted.every((word) => words[index].includes(word)); });
    section.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} cells`;
  });
  for (const entry of entries) {
    entry.addEventListener("click", () => boxes.find((box) => box.value === entry.dataset.cell).click());
  }
}

for (const table of document.querySelectorAll(".cells")) explore(table.closest("section"));
for (const link of document.querySelectorAll(".same-as-image")) {
  link.href = link.closest("figure").querySelector("img").src;
}
