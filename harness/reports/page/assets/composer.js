// Any column against any key, as `carleman plot` draws it: see reports/plotting/.
"use strict";
const OPTIONS = ["task", "measure", "function", "learner"];
const [Z, WIDE_RATIO] = [1.959963984540054, 16];
const lastPart = (key) => key.split(".").at(-1);
const isNumber = (text) => text !== "" && !Number.isNaN(Number(text));

// Text holds what a float cannot.
function logOf(value) {
  if (typeof value !== "string") return Math.log10(value ?? NaN);
  const [mantissa, exponent = 0] = value.split(/e/i);
  return Math.log10(mantissa) + Number(exponent);
}

function pointAt(section, name, id, index) {
  const task = taskOf(section);
  const column = task.columns[name];
  if (!column) return {};
  if (column.reaches) {
    const [least, enough] = answerOf(section, name, id).steps ?? [0, null];
    if (enough === null) return least ? { value: least, isLeast: true } : {};
    return least < enough ? { value: enough, low: least, high: enough } : { value: enough };
  }
  const isReread = Object.values(task.columns).some((other) => other.reaches && other.answers === column.answers);
  if (isReread && !isAsComputed(section, column.answers, id)) return {};
  const [value, low, high, isOpen, isLeast] = [task.cells[id].points[name]?.at(column.perCell ? -1 : index)].flat();
  return { value, low, high, isOpen, isLeast };
}

// Each row at its place, with the keys that could tell it from others there.
function marksOf(section, wish) {
  const task = taskOf(section);
  const [joinsCells, column] = [wish.x !== task.step, task.columns[wish.y]];
  const listed = wish.at.split(/[ ,]+/).filter(Boolean);
  const asked = Object.values(task.columns).filter(({ reaches }) => reaches).map(({ answers }) => answers);
  const isFailed = (id) => DATA.cells[id].statuses.includes("failed");
  const curves = Object.entries(task.cells).filter(([id]) => !isFailed(id)).map(([, { steps }]) => steps).filter((steps) => steps.some(Boolean));
  const common = d3.greatest([...d3.intersection(curves[0] ?? [], ...curves)].filter(Boolean), Number);
  const lists = listed.length > 0 || wish.by.includes(task.step);
  return Object.entries(task.cells).flatMap(([id, { steps, ways }]) => {
    let rows = joinsCells || !isFailed(id) ? d3.range(steps.length) : [];
    if (joinsCells && column.perCell) rows = rows.slice(-1);
    else if (listed.length && !isFailed(id)) rows = rows.filter((i) => listed.includes(steps[i]));
    else if (joinsCells && !lists) rows = steps.includes(common) ? [steps.indexOf(common)] : rows.slice(-1);
    const set = Object.fromEntries(asked.filter((key) => !isAsComputed(section, key, id)).map((key) => [key, epsilonOf(section, key, id)]));
    return d3.cross(rows, ways, (index, way) => {
      const { [wish.x]: short, ...keys } = { ...way, ...set };
      const step = isFailed(id) ? !lists && common : steps[index] ?? "null";
      if (joinsCells && !column.perCell && task.step && step) keys[task.step] = step;
      const full = set[wish.x] ?? DATA.cells[id].keys[wish.x];
      return { id, index, keys, isFailed: isFailed(id), x: joinsCells ? (isNumber(full ?? "") ? full : short) : steps[index] };
    }).filter(({ x }) => x !== undefined && x !== null);
  });
}

const valuesOf = (marks, key) => new Set(marks.filter(({ keys }) => key in keys).map(({ keys }) => keys[key]));
const groupsOf = (marks, of) => [...d3.group(marks, (mark) => JSON.stringify(of(mark))).values()];

// As `lines_of` in lines.py.
function linesOf(marks, by, joinsCells) {
  const rank = (key) => [...OPTIONS, key.split(".")[0]].indexOf(key.split(".")[0]);
  const keys = d3.sort(new Set(marks.flatMap((mark) => Object.keys(mark.keys))), rank, (key) => key);
  const option = (key) => (mark) => mark.keys[key.split(".").slice(0, -1).join(".")];
  const telling = keys.filter((key) => groupsOf(marks, option(key)).some((alike) => valuesOf(alike, key).size > 1));
  const fixed = keys.filter((key) => by.includes(key) || (OPTIONS.includes(key) && telling.includes(key)));
  const along = groupsOf(marks, (mark) => fixed.map((key) => mark.keys[key]));
  const isPaired = (line, key) => [({ x }) => x, ({ x, keys: its }) => [x, its[key]]].every((of) => groupsOf(line, of).length === valuesOf(line, key).size);
  const follows = (key) => along.every((line) => isPaired(line.filter((mark) => key in mark.keys), key)) && along.some((line) => valuesOf(line, key).size > 1);
  const followers = telling.filter((key) => joinsCells && !fixed.includes(key) && follows(key));
  const naming = keys.filter((key) => fixed.includes(key) || (telling.includes(key) && !followers.includes(key)));
  const nameOf = (mark) => naming.filter((key) => key in mark.keys).map((key) => [key, mark.keys[key]]);
  let lines = groupsOf(marks, nameOf).map((own) => ({ name: nameOf(own[0]), marks: own }));
  for (const line of joinsCells ? lines.filter(({ name }) => name.length < naming.length) : []) {
    const wider = lines.filter(({ name, marks: [{ keys: its }] }) => name.length > line.name.length && line.name.every(([key, text]) => its[key] === text));
    if (!wider.length || wider.some((other) => other.marks.some(({ x }) => line.marks.some((mark) => mark.x === x)))) continue;
    for (const other of wider) other.marks.push(...line.marks);
    lines = lines.filter((other) => other !== line);
  }
  const short = (key) => (naming.filter((other) => lastPart(other) === lastPart(key)).length > 1 ? key : lastPart(key));
  const word = ([key, text]) => ((OPTIONS.includes(key) || key.endsWith("path")) && text !== "null" ? text : `${short(key)}=${text}`);
  const named = lines.flatMap(({ name, marks: given }) => {
    const finished = new Set(given.filter(({ isFailed }) => !isFailed).map(({ x }) => x));
    const own = groupsOf(given.filter(({ isFailed, x }) => !(isFailed && finished.has(x))), ({ id, index }) => [id, index]).map(([mark]) => mark);
    const hasTwins = groupsOf(own, ({ x }) => x).length < groupsOf(own, ({ id, x }) => [id, x]).length;
    const label = name.map(word).join(" ");
    return hasTwins ? groupsOf(own, ({ id }) => id).map((some) => [`${label} cell=${some[0].id}`, some]) : [[label, own]];
  });
  return { named, followers };
}

// As `power_law` in figures/power_laws.py. It is null where a point is not known.
function powerLaw(places, points, column) {
  const x = places.map(Math.log10);
  const y = points.map(({ value, isOpen, isLeast }) => (isOpen || isLeast ? NaN : logOf(value)));
  const spread = points.map(({ low, high }, i) => {
    if ((low ?? null) === null) return 0;
    if (!column.isSampled) return Math.max(y[i] - logOf(low), logOf(high) - y[i]);
    return (logOf(high) - logOf(column.isCount ? low - 0.5 : low)) / (2 * Z);
  });
  const isWeighted = column.isSampled && spread.every(Boolean);
  if (![...y, ...spread].every(Number.isFinite) || new Set(x).size < (isWeighted ? 2 : 3)) return null;
  const weights = spread.map((each) => (isWeighted ? each ** -2 : 1));
  const sum = (term) => d3.sum(weights, (weight, i) => weight * term(i));
  const middle = sum((i) => x[i]) / sum(() => 1);
  const leverage = sum((i) => (x[i] - middle) ** 2);
  const exponent = sum((i) => (x[i] - middle) * y[i]) / leverage;
  const intercept = sum((i) => y[i] - exponent * x[i]) / sum(() => 1);
  const scatter = sum((i) => (y[i] - intercept - exponent * x[i]) ** 2) / Math.max(x.length - 2, 1);
  const error = Math.sqrt(Math.max(sum((i) => weights[i] * (((x[i] - middle) * spread[i]) / leverage) ** 2), scatter / leverage));
  const decimals = Math.max(2, -Math.floor(Math.log10(Math.max(error, 1e-4))));
  const rounded = Math.ceil(Math.max(error, 1e-4) * 10 ** decimals) / 10 ** decimals;
  const words = `exponent ${Number(exponent.toFixed(decimals)).toFixed(decimals)} ± ${rounded.toFixed(decimals)}`;
  return { words, heights: x.map((each) => intercept + exponent * each) };
}

function curveOf(series, x, points, isLog, more) {
  const height = (value) => ((value ?? null) === null ? NaN : isLog ? logOf(value) : Number(value));
  const heights = (part) => points.map((point) => height(point[part])).map((each) => (Number.isFinite(each) ? each : null));
  const where = (holds) => d3.range(points.length).filter((i) => holds(points[i]));
  return {
    series, label: series, role: "", cells: [], x, y: heights("value"), low: heights("low"), high: heights("high"),
    open: where((point) => point.isOpen), least: where((point) => point.isLeast),
    zero: more.role ? [] : where((point) => height(point.value) === -Infinity), ...more,
  };
}

// The lines are those of all cells, so that the filter changes no name and no colour.
function composed(section, wish) {
  const task = taskOf(section);
  const [column, marks, joinsCells] = [task.columns[wish.y], marksOf(section, wish), wish.x !== task.step];
  const places = [...new Set(marks.map(({ x }) => x))];
  const names = places.every(isNumber) ? [] : places;
  const fits = Boolean(wish.fit) && !names.length;
  const [least, most] = d3.extent(places, Number);
  const logX = !names.length && (wish.logx ?? (fits || wish.x === "samples" || (joinsCells && least > 0 && WIDE_RATIO * least <= most)));
  const logY = wish.logy ?? (column.log || fits);
  const place = (mark) => (names.length ? names.indexOf(mark.x) : Number(mark.x));
  const { named, followers } = linesOf(marks, [...wish.by, ...task.formulas], joinsCells);
  let missing = 0;
  const curves = named.flatMap(([series, all]) => {
    const own = d3.sort(all.filter((mark) => shown.has(mark.id) && (place(mark) > 0 || !(logX || fits))), place);
    if (!own.length) return [];
    const [x, joined] = [own.map(place), !names.length];
    const pointsOf = (name) => own.map(({ id, index }) => pointAt(section, name, id, index));
    const law = fits && powerLaw(x, pointsOf(wish.y), column);
    const label = [series, fits && (law?.words ?? "no exponent")].filter(Boolean).join(": ");
    const line = curveOf(series, x, pointsOf(wish.y), logY, { label, joined });
    missing += line.y.filter((y) => y === null).length - line.zero.length;
    const fitted = law && curveOf(series, x, law.heights.map((h) => ({ value: `${10 ** (h - Math.floor(h))}e${Math.floor(h)}` })), logY, { label, role: "fitted power law" });
    const bounds = (wish.bounds ? column.beside : []).filter((name) => name in task.columns)
      .map((name) => curveOf(series, x, pointsOf(name).map(({ value }) => ({ value })), logY, { label, joined, role: task.columns[name].words }));
    return [line, fitted, ...bounds.filter(({ y }) => y.some((each) => each !== null))].filter(Boolean);
  });
  const settings = [task.step, column.answers].filter((key) => key && valuesOf(marks, key).size === 1 && !valuesOf(marks, key).has("null"));
  const along = followers.length ? ` (and with it ${followers.map(lastPart).join(", ")})` : "";
  return {
    title: "", marks: {}, curves, missing, series: named.map(([series]) => series),
    x: { label: (task.words[wish.x] ?? lastPart(wish.x).replaceAll("_", " ")) + along, log: logX, names },
    y: { label: [column.words, ...settings.map((key) => `${key} ${[...valuesOf(marks, key)]}`)].join(" at "), log: logY, limits: [null, null] },
  };
}

function wishOf(section, form) {
  const given = (name) => view.get(`${name}~${section.id}`);
  const chosen = (name) => ([...form.elements[name].options].some(({ value }) => value === given(name)) ? given(name) : form.elements[name].dataset.usual);
  const flag = (name) => (given(name) === null ? null : given(name) === "true");
  const x = chosen("x");
  const by = (given("by") ?? "").split(" ").filter((key) => key && key !== x);
  return { x, y: chosen("y"), by, at: given("at") ?? "", logx: flag("logx"), logy: flag("logy"), bounds: flag("bounds"), fit: flag("fit") };
}

// The command reads a step or an epsilon in its own way, and knows no status or part of a name.
function filterAsConditions(task) {
  const special = ["status", task.step, ...Object.values(task.columns).map(({ answers }) => answers)];
  const keys = applied.map((word) => (word.includes("=") ? keysMeantBy(word.split("=")[0]) : []));
  if (keys.every((meant) => meant.length === 1 && !special.includes(meant[0])) && new Set(keys.flat()).size === keys.length) {
    return applied.map((word, i) => word.replace(/^[^=]*/, keys[i][0]));
  }
  return [`cell=${[...new Set(Object.keys(task.cells).filter((id) => shown.has(id)).map((id) => id.split("@")[0]))]}`];
}

function commandOf(section, wish, panel) {
  const quoted = (word) => (/^[\w.,=\/+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const task = taskOf(section);
  const steps = wish.at.split(/[ ,]+/).filter(Boolean);
  const [id, key] = [Object.keys(task.cells).find((each) => shown.has(each)), task.columns[wish.y].answers];
  const conditions = [
    ...DATA.conditions,
    DATA.tasks.length > 1 && `task=${task.task}`,
    ...filterAsConditions(task),
    steps.length && `${task.step}=${steps}`,
    key && !isAsComputed(section, key, id) && `${key}=${epsilonOf(section, key, id)}`,
  ];
  const flags = [panel.x.log ? "--logx" : "--no-logx", panel.y.log ? "--logy" : "--no-logy", wish.bounds && "--bounds", wish.fit && "--fit"];
  const words = [...conditions, "--x", wish.x, "--y", wish.y, wish.by.length && "--by", ...wish.by, ...flags];
  return `carleman plot OUT ${words.filter(Boolean).map(quoted).join(" ")} --output figure.pdf`;
}

function showComposer(section) {
  const form = section.querySelector(".composer form");
  if (!form?.checkVisibility()) return;
  const wish = wishOf(section, form);
  const panel = composed(section, wish);
  const state = { ...wish, logx: panel.x.log, logy: panel.y.log };
  for (const field of form.elements) {
    if (field.name === "by") field.checked = wish.by.includes(field.value);
    else if (field.type === "checkbox") field.checked = state[field.name];
    else if (field.value !== state[field.name]) field.value = state[field.name];
  }
  const labels = [...new Set(panel.curves.map(({ series }) => series))];
  const few = new Set(labels.slice(0, 3 * MOST_LINES));
  const curves = panel.curves.filter(({ series }) => few.has(series));
  const composer = form.parentNode;
  drawAlone(composer.querySelector(".composed"), { ...panel, curves }, keyOf(curves, panel.series), composer.querySelector("a"));
  const notes = [
    !curves.length && "No cell has a point here.",
    panel.missing && `Points left out, as they have no value that this axis can show: ${panel.missing}.`,
    few.size < labels.length && `These are the first ${few.size} of ${labels.length} lines. The filter shows others.`,
  ];
  composer.querySelector(".left-out").textContent = notes.filter(Boolean).join(" ");
  composer.querySelector("code").textContent = commandOf(section, wish, panel);
}
