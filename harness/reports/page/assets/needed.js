// The step that a curve needs, at the epsilon that the reader has set, and the maps of it.
"use strict";

// As `Bounds.needed` in results/needed.py: the least step that is possible, and the least that is enough.
function needed({ steps, lows, highs }, epsilon) {
  const limit = Math.log10(epsilon) + 1e-13;
  const enough = steps.find((_, i) => highs[i] !== null && highs[i] <= limit);
  const tooFew = steps.findLast((step, i) => lows[i] !== null && lows[i] > limit && !(step >= enough));
  return [(tooFew ?? -1) + 1, enough ?? null];
}

function neededText([least, enough]) {
  if (enough === null) return least ? `> ${least - 1}` : "unresolved";
  return least < enough ? `${least}–${enough}` : `${enough}`;
}

const isEpsilon = (text) => Number(text) > 0 && Number.isFinite(Number(text));

// One setting holds for all of a task's cells that were computed with the same value of the key.
const settingOf = (section, key, stored) => `${key}-${section.id}-${stored}`;
function epsilonOf(section, key, id) {
  const stored = DATA.cells[id].keys[key];
  return (view.get(settingOf(section, key, stored)) ?? stored ?? "").trim();
}
const isAsComputed = (section, key, id) => Number(epsilonOf(section, key, id)) === Number(DATA.cells[id].keys[key]);

// The two steps, unless there is no answer, and the text for a table.
function answerOf(section, column, id) {
  const task = taskOf(section);
  const [cell, key] = [task.cells[id], task.columns[column].answers];
  const epsilon = epsilonOf(section, key, id);
  if (!cell.needed[column]) return { text: DATA.cells[id].statuses[0] };
  if (!isEpsilon(epsilon)) return { text: "?" };
  const steps = isAsComputed(section, key, id) ? cell.needed[column] : needed(cell.bounds[column], Number(epsilon));
  return { steps, text: neededText(steps) };
}

function showMap(map) {
  const [input, section] = [map.querySelector("input"), map.closest("section")];
  const text = view.get(settingOf(section, input.name, input.defaultValue)) ?? input.defaultValue;
  if (input.value.trim() !== text.trim()) input.value = text;
  input.setAttribute("aria-invalid", !isEpsilon(text));
  const entries = all("td[data-cell]", map);
  const found = entries.map(({ dataset }) => answerOf(section, map.dataset.column, dataset.cell));
  const heights = found.map(({ steps }) => Math.log1p(steps?.[1] ?? NaN));
  const [low, high] = d3.extent(heights);
  entries.forEach((entry, i) => {
    const share = (heights[i] - low) / (high - low || 1);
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
