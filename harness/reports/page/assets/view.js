// What the reader chose: a filter, ticked cells, an order, epsilons and plots. It lives in the
// address, so Back restores a view, and a link shares one.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const taskOf = (section) => DATA.tasks[section.dataset.place];
let view = new URLSearchParams(location.hash.slice(1));
let shown = new Set();
let editing = null;

// Keystrokes in one field are one step of the history.
function change(name, value, field = null) {
  if (value) view.set(name, value); else view.delete(name);
  try {
    history[field && field === editing ? "replaceState" : "pushState"](null, "", `#${view}`);
  } catch { /* a sandboxed frame, as in MLflow's viewer, has no history */ }
  editing = field;
  keepingPlace(show);
}

// What the reader was looking at stays where it is, however much goes or comes above it.
function keepingPlace(redraw) {
  const blocks = all("header, section > *").filter((block) => block.checkVisibility());
  const below = blocks.filter((block) => block.getBoundingClientRect().bottom > innerHeight / 4);
  const inUse = blocks.filter((block) => block.contains(document.activeElement));
  const tops = [...inUse, ...below].map((block) => [block, block.getBoundingClientRect().top]);
  const [page, from] = [document.documentElement, scrollY];
  page.style.minHeight = `${page.scrollHeight}px`;
  redraw();
  const [anchor, top] = tops.find(([block]) => block.checkVisibility()) ?? [];
  const wanted = anchor === tops[0]?.[0] || anchor === below[0] ? top : Math.min(top, innerHeight / 4);
  const to = anchor && from ? scrollY + anchor.getBoundingClientRect().top - wanted : from;
  page.style.minHeight = `${to + innerHeight}px`;
  scrollTo(scrollX, to);
}
