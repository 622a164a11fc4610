// Shows the view, and turns what the reader does into changes of it.
"use strict";
let drawnFor = null;
const picked = () => new Set((view.get("cells") ?? "").split(" ").filter(Boolean));

// The ticked cells, whatever the filter hides, or else the first that it shows.
function showPicked(section) {
  const ids = picked();
  for (const box of all(".cells input", section)) box.checked = ids.has(box.value);
  for (const entry of all("td[data-cell]", section)) entry.classList.toggle("picked", ids.has(entry.dataset.cell));
  const element = section.querySelector(".charts");
  if (!element || section.hidden) return;
  const panels = DATA.charts[element.dataset.source];
  const known = panels.flatMap((panel) => panel.curves);
  const ticked = known.filter(({ cells }) => ids.has(cells[0]));
  const first = known.find(({ cells }) => shown.has(cells[0]))?.cells[0];
  const curves = (ticked.length ? ticked : known.filter(({ cells }) => cells[0] === first))
    .map((curve) => ({ ...curve, label: DATA.cells[curve.cells[0]].name }));
  drawAlone(element, { ...panels[0], curves }, keyOf(curves), section.querySelector(".save"));
}

function show() {
  if (filter.value !== (view.get("filter") ?? "")) filter.value = view.get("filter") ?? "";
  shown = chosenCells();
  const sections = all("section.task");
  sections.forEach(showTable);
  all(".degrees").forEach(showMap);
  for (const item of all("[data-of]")) item.hidden = !shown.has(item.dataset.of);
  for (const cause of all("#failures details")) cause.hidden = all("li", cause).every((item) => item.hidden);
  for (const list of all(".of-cells")) list.hidden = all(".findings > li", list).every((item) => item.hidden);
  sections.forEach(showPicked);
  sections.forEach(showComposer);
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
  on(".cells th", ({ cellIndex }) => {
    const name = `sort-${section.id}`;
    change(name, `${view.get(name) === `${cellIndex + 1}` ? "-" : ""}${cellIndex + 1}`);
  });
  on(".as-latex", (link) => { link.href = `data:application/x-tex;charset=utf-8,${encodeURIComponent(asLatex(section))}`; });
  on(".as-csv", (link) => { link.href = `data:text/csv;charset=utf-8,${encodeURIComponent(asCsv(section))}`; });
  for (const field of all(".degrees input", section)) {
    field.addEventListener("input", () => change(settingOf(section, field.name, field.defaultValue), field.value || " ", field));
  }
  const composer = section.querySelector(".composer");
  composer?.addEventListener("toggle", () => showComposer(section));
  composer?.addEventListener("submit", (event) => event.preventDefault());
  composer?.addEventListener("input", ({ target }) => {
    const by = all("[name=by]:checked", composer).map(({ value }) => value).join(" ");
    const value = target.name === "by" ? by : target.type === "checkbox" ? `${target.checked}` : target.value;
    if (target.name === "x" || target.name === "y") view.delete(`log${target.name}~${section.id}`);
    change(`${target.name}~${section.id}`, value, target.type === "text" ? target : null);
  });
}
filter.addEventListener("input", () => change("filter", filter.value, filter));
addEventListener("change", () => { editing = null; });
for (const link of all("a[href^='#']:not([download])")) {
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
