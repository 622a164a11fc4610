// What the reader chose: a filter, ticked cells, an order and epsilons. It lives in the address, so
// Back restores a view, and a link shares one.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const filter = document.querySelector("[type=search]");
let view = new URLSearchParams(location.hash.slice(1));
let shown = new Set();
let editing = null;
let drawnFor = null;

// Keystrokes in one field are one step of the history.
function change(name, value, field = null) {
  if (value) view.set(name, value); else view.delete(name);
  try {
    history[field && field === editing ? "replaceState" : "pushState"](null, "", `#${view}`);
  } catch { /* a sandboxed frame, as in MLflow's viewer, has no history */ }
  editing = field;
  show();
}

const unquoted = (text) => text.replace(/^(['"])(.*)\1$/, "$2");
const isEqual = (text, value) => text === value || (text !== "" && value !== "" && Number(text) === Number(value));

// Each word must hold: `key=a,b` as on the command line, or else part of a cell's name or status.
function chosenCells() {
  const cells = Object.entries(DATA.cells);
  const words = (view.get("filter") ?? "").match(/(?:[^\s'"]|'[^']*'|"[^"]*")+/g) ?? [];
  const unknown = [];
  const tests = words.map(unquoted).map((word) => {
    const [, key, wanted] = word.match(/^([\w.]+)=(.*)$/) ?? [];
    const keys = [...new Set(cells.flatMap(([, cell]) => (key ? Object.keys(cell.keys) : [])))];
    const meant = keys.includes(key) ? [key] : keys.filter((each) => each.endsWith(`.${key}`));
    if (key && !meant.length) unknown.push(key);
    if (!key) return (cell) => cell.words.includes(word.toLowerCase());
    const values = [unquoted(wanted), ...wanted.split(",").map(unquoted)];
    return (cell) => meant.some((each) => each in cell.keys && values.some((v) => isEqual(v, cell.keys[each])));
  });
  const ids = cells.filter(([, cell]) => tests.every((test) => test(cell))).map(([id]) => id);
  if (filter) {
    filter.nextElementSibling.value = unknown.length ? `no key ${unknown[0]}` : `${ids.length} of ${cells.length} cell${cells.length === 1 ? "" : "s"}`;
  }
  return new Set(ids);
}

// As `Bounds.needed` in degree_map.py: the steps that the errors leave possible.
function needed({ steps, lows, highs }, epsilon) {
  const limit = Math.log10(epsilon) + 1e-13;
  const enough = steps.find((_, i) => highs[i] !== null && highs[i] <= limit);
  const tooFew = steps.findLast((step, i) => lows[i] !== null && lows[i] > limit && !(step >= enough));
  if (enough === undefined) return { text: tooFew === undefined ? "unresolved" : `> ${tooFew}` };
  const least = (tooFew ?? -1) + 1;
  return { text: least < enough ? `${least}–${enough}` : `${enough}`, step: enough };
}

function showMap(map) {
  const input = map.querySelector("input");
  const text = view.get(input.id) ?? input.defaultValue;
  if (input.value !== text) input.value = text;
  const isValid = Number(text) > 0 && Number.isFinite(Number(text));
  input.setAttribute("aria-invalid", !isValid);
  const entries = all("td[data-cell]", map);
  const found = entries.map(({ dataset }) => {
    if (!isValid) return { text: "?" };
    const bounds = DATA.bounds[dataset.cell];
    if (bounds && Number(text) !== Number(input.defaultValue)) return needed(bounds, Number(text));
    return { text: dataset.text, step: dataset.step && Number(dataset.step) };
  });
  const [low, high] = d3.extent(found, ({ step }) => (step === undefined ? NaN : Math.log1p(step)));
  entries.forEach((entry, i) => {
    const share = (Math.log1p(found[i].step) - low) / (high - low || 1);
    entry.textContent = shown.has(entry.dataset.cell) ? found[i].text : "";
    entry.style.background = share >= 0 && entry.textContent ? d3.interpolateYlGnBu(0.08 + 0.82 * share) : "";
    entry.style.color = share > 0.6 ? "#fff" : "";
  });
  const live = entries.filter((entry) => entry.textContent);
  const [rows, columns] = [new Set(live.map((entry) => entry.parentNode)), new Set(live.map((entry) => entry.cellIndex))];
  for (const row of all("tbody tr", map)) row.hidden = !rows.has(row);
  for (const cell of all("th, td", map)) cell.hidden = cell.cellIndex > 0 && !columns.has(cell.cellIndex);
  map.hidden = !live.length;
}

// Numbers of any size by their value, then text, and empty fields last.
function sortKey(text) {
  const [, mantissa, exponent = 0] = text.match(/^(-?[\d.]+)(?:e([+-]?\d+))?$/i) ?? [];
  if (mantissa === undefined) return [text ? 2 : 3, 0, text];
  const sign = Math.sign(mantissa);
  return [sign, sign && sign * (Math.log10(Math.abs(mantissa)) + Number(exponent)), ""];
}

function showTable(section) {
  const order = view.get(`sort-${section.id}`) ?? "";
  const body = section.querySelector(".cells tbody");
  section.rows ??= [...body.rows];
  for (const row of section.rows) row.hidden = !shown.has(row.dataset.id);
  section.hidden = section.rows.every((row) => row.hidden);
  if ((section.order ?? "") === order) return;
  section.order = order;
  const [column, sign] = [Math.abs(order) - 1, Math.sign(order)];
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = section.rows.map((row) => [row, sortKey(row.cells[column]?.textContent.trim() ?? "")]);
  keyed.sort(([, a], [, b]) => (a[0] === 3) - (b[0] === 3) || sign * (a[0] - b[0] || a[1] - b[1] || collator.compare(a[2], b[2])));
  for (const [row] of keyed) body.append(row);
  all(".cells th", section).forEach((head, i) => {
    head.setAttribute("aria-sort", i !== column ? "none" : sign > 0 ? "ascending" : "descending");
  });
}

const picked = () => new Set((view.get("cells") ?? "").split(" ").filter(Boolean));

// The ticked cells, or else the first. The box has one size, so that a tick moves nothing.
function showPicked(section) {
  const ids = picked();
  for (const box of all(".cells input", section)) box.checked = ids.has(box.value);
  for (const entry of all("td[data-cell]", section)) entry.classList.toggle("picked", ids.has(entry.dataset.cell));
  const element = section.querySelector(".charts");
  if (!element || section.hidden) return;
  const panels = DATA.charts[element.dataset.source];
  const known = panels.flatMap((panel) => panel.curves).filter(({ cells }) => shown.has(cells[0]));
  const ticked = known.filter(({ cells }) => ids.has(cells[0]));
  const curves = (ticked.length ? ticked : known.filter(({ cells }) => cells[0] === known[0].cells[0]))
    .map((curve) => ({ ...curve, label: DATA.cells[curve.cells[0]].name }));
  const parent = d3.select(element).html("");
  const link = section.querySelector(".save");
  link.style.visibility = curves.length ? "" : "hidden";
  if (!curves.length) return;
  const key = keyOf(curves);
  const drawn = drawPanel({ ...panels[0], curves }, key, Math.min(element.clientWidth, 760), PANEL_HEIGHT);
  parent.append(() => drawn);
  addLegend(parent, key);
  link.href = svgFile(drawn, key);
}

function show() {
  if (filter && filter.value !== (view.get("filter") ?? "")) filter.value = view.get("filter") ?? "";
  shown = chosenCells();
  const sections = all("section.task");
  sections.forEach(showTable);
  all(".degrees").forEach(showMap);
  for (const item of all("[data-of]")) item.hidden = !shown.has(item.dataset.of);
  for (const cause of all("#failures details")) cause.hidden = all("li", cause).every((item) => item.hidden);
  for (const list of all(".of-cells")) list.hidden = all(".findings > li", list).every((item) => item.hidden);
  sections.forEach(showPicked);
  const subject = `${document.body.clientWidth} ${[...shown]}`;
  if (subject === drawnFor) return;
  drawnFor = subject;
  for (const element of all("[data-chart]").filter((each) => !each.closest("details:not([open]), section[hidden]"))) {
    drawChart(element, DATA.charts[element.dataset.chart], (id) => shown.has(id) || !(id in DATA.cells));
  }
}

function toggle(id) {
  const ids = picked();
  if (!ids.delete(id)) ids.add(id);
  change("cells", [...ids].join(" "));
}

for (const section of all("section.task")) {
  const on = (selector, action) => section.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) action(target);
  });
  const replace = (ids) => {
    const own = new Set(section.rows.map((row) => row.dataset.id));
    change("cells", [...[...picked()].filter((id) => !own.has(id)), ...ids].join(" "));
  };
  on(".cells input", (box) => toggle(box.value));
  on("td[data-cell]", (entry) => toggle(entry.dataset.cell));
  on(".clear", () => replace([]));
  on(".draw", () => replace(all("tr:not([hidden]) input:enabled", section.querySelector(".cells")).slice(0, MOST_LINES).map((box) => box.value)));
  on(".cells th", ({ cellIndex }) => change(`sort-${section.id}`, `${section.order === `${cellIndex + 1}` ? "-" : ""}${cellIndex + 1}`));
}
for (const field of all("[type=search], .degrees input")) {
  field.addEventListener("input", () => change(field.id, field.value || (field.defaultValue && " "), field));
  field.addEventListener("change", () => { editing = null; });
}
for (const link of all("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    change("at", link.hash.slice(1));
    document.querySelector(link.hash).scrollIntoView();
  });
}
for (const link of all(".same-as-image")) link.href = link.closest("figure").querySelector("img").src;
addEventListener("popstate", () => {
  [view, editing] = [new URLSearchParams(location.hash.slice(1)), null];
  show();
});
for (const folded of all("#history details")) folded.addEventListener("toggle", () => { drawnFor = null; show(); });
addEventListener("resize", show);
show();
document.getElementById(view.get("at"))?.scrollIntoView();
