// The cells that the words in the search box choose.
"use strict";
const filter = document.querySelector("[type=search]");
const KEYS = [...new Set([...Object.values(DATA.cells).flatMap((cell) => Object.keys(cell.keys)), "status"])];
const keysMeantBy = (key) => (KEYS.includes(key) ? [key] : KEYS.filter((each) => each.endsWith(`.${key}`)));
let applied = []; // the words that chose the cells
const unquoted = (text) => text.replace(/^(['"])(.*)\1$/, "$2");
const isEqual = (text, value) => text === value || (text !== "" && value !== "" && Number(text) === Number(value));

// A word is `key=a,b` as on the command line, or else part of a cell's name or of a row's status.
function testOf(word) {
  const [, key, wanted] = word.match(/^([\w.]+)=(.*)$/) ?? [];
  if (!key) return (cell) => cell.words.includes(word.toLowerCase());
  const meant = keysMeantBy(key);
  if (!meant.length) return null;
  const values = [unquoted(wanted), ...wanted.split(",").map(unquoted)];
  const holds = (each, text) => values.some((v) => isEqual(v, text) || (each.endsWith("path") && text.endsWith(`/${v}`)));
  if (key === "status") return (cell) => cell.statuses.some((status) => holds(key, status));
  return (cell) => meant.some((each) => each in cell.keys && holds(each, cell.keys[each]));
}

// Such as `meas`, or `measure=`: on the way to a condition, and no name of a cell's.
function isUnfinished(word, cells) {
  const startsKey = KEYS.some((key) => `${key}=`.startsWith(word) || `${key.split(".").at(-1)}=`.startsWith(word));
  return startsKey && !cells.some((cell) => cell.words.split(/[ (),=]/).includes(word));
}

// A word that would leave no cell is not applied, and is named. So the page never goes blank.
function chosenCells() {
  let cells = Object.entries(DATA.cells);
  const [every, faults] = [cells.map(([, cell]) => cell), []];
  const words = (view.get("filter") ?? "").match(/(?:[^\s'"]|'[^']*'|"[^"]*")+/g) ?? [];
  applied = [];
  for (const word of words.map(unquoted).filter((each) => !isUnfinished(each, every))) {
    const test = testOf(word);
    const left = test ? cells.filter(([, cell]) => test(cell)) : [];
    if (left.length) [cells, applied] = [left, [...applied, word]];
    else faults.push(test ? `no cell has ${word}` : `no key ${word.split("=")[0]}`);
  }
  filter.nextElementSibling.value = faults[0] ?? `${cells.length} of ${every.length} cell${every.length === 1 ? "" : "s"}`;
  document.body.classList.toggle("unmatched", faults.length > 0);
  return new Set(cells.map(([id]) => id));
}
