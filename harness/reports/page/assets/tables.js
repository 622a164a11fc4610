// A task's table of cells: in the reader's order, and as LaTeX and CSV.
"use strict";

// Numbers of any size by their value, then text, and empty fields last. "> 8" comes after 8.
function sortKey(given) {
  const text = given.replace(/^> (\d+)$/, "$1.5").replace(/^\d+–/, "");
  const [, mantissa, exponent = 0] = text.match(/^(-?[\d.]+)(?:e([+-]?\d+))?$/i) ?? [];
  if (mantissa === undefined) return [text ? 2 : 3, 0, text];
  const sign = Math.sign(mantissa);
  return [sign, sign && sign * (Math.log10(Math.abs(mantissa)) + Number(exponent)), ""];
}

function showTable(section) {
  const body = section.querySelector(".cells tbody");
  section.rows ??= [...body.rows];
  for (const row of section.rows) row.hidden = !shown.has(row.dataset.id);
  section.hidden = section.rows.every((row) => row.hidden);
  const order = view.get(`sort-${section.id}`) ?? "";
  const state = `${order} ${[...view].filter(([name]) => name.includes(`-${section.id}-`))}`;
  if ((section.state ?? " ") === state) return;
  section.state = state;
  for (const field of all("[data-slot]", body)) field.textContent = slotText(section, field.dataset.slot, field.parentNode.dataset.id);
  const [column, sign] = [Math.abs(order) - 1, Math.sign(order)];
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = section.rows.map((row) => [row, sortKey(row.cells[column]?.textContent.trim() ?? "")]);
  keyed.sort(([, a], [, b]) => (a[0] === 3) - (b[0] === 3) || sign * (a[0] - b[0] || a[1] - b[1] || collator.compare(a[2], b[2])));
  for (const [row] of keyed) body.append(row);
  all(".cells th", section).forEach((head, i) => {
    head.setAttribute("aria-sort", i !== column ? "none" : sign > 0 ? "ascending" : "descending");
  });
}

// A key's value or a column's answer, as the reader's epsilon makes it.
function slotText(section, name, id) {
  return taskOf(section).columns[name]?.reaches ? answerOf(section, name, id).text : epsilonOf(section, name, id);
}

// The ids of the rows that are shown, in their order, each with its place in the task's data.
function shownRows(section) {
  return all(".cells tbody tr:not([hidden])", section).map(({ dataset: { id } }) => [id, taskOf(section).cells[id].place]);
}

function filled(section, line, id, written) {
  return line.replace(/\x01(\d+)\x01+/g, (_, slot) => written(slotText(section, taskOf(section).slots[slot], id)));
}

function asCsv(section) {
  const { head, rows } = taskOf(section).csv;
  const written = (text) => (isEpsilon(text) || /^[\w> –]*$/.test(text) ? text.replace("–", " to ") : "?");
  return head + shownRows(section).map(([id, place]) => filled(section, rows[place], id, written)).join("");
}

function inLatex(text) {
  if (/^[a-z]+$/.test(text)) return text;
  if (!isEpsilon(text) && !/^[\d> –]+$/.test(text)) return "?";
  return `$${text.replace("–", "$$--$$").replace(/e\+?(-?)0*(\d+)$/i, " \\times 10^{$1$2}")}$`;
}

// As `Part.pages` in results/latex/layout.py.
function asLatex(section) {
  const chosen = shownRows(section);
  return taskOf(section).latex.flatMap((part) => {
    const pages = [];
    for (const [id, place] of chosen) {
      const [[latex, height], note] = [part.rows[place], part.notes[place]];
      const needs = (page) => height + (note && !page.notes.has(note[0]) ? note[1] : 0);
      if (!pages.length || pages.at(-1).height + needs(pages.at(-1)) > part.room) pages.push({ rows: [], notes: new Set(), height: 0 });
      const page = pages.at(-1);
      page.height += needs(page);
      page.rows.push(filled(section, latex, id, inLatex));
      if (note) page.notes.add(note[0]);
    }
    const head = filled(section, part.head, chosen[0][0], inLatex);
    return pages.map(({ rows, notes }) => [head, ...rows, "\\hline", part.remark, ...notes, part.foot].filter(Boolean).join("\n"));
  }).join("\n\n") + "\n";
}
