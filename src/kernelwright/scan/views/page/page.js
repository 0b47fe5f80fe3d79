"use strict";
// Only the rows in view are in the document, and a missing dtype is a dot of its cell's background.
// All text from the scanned tree goes in through `textContent` or attributes, never as markup.
const ROW_HEIGHT = 24;
const COLUMN_WIDTH = 24;
const SPARE_ROWS = 6;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const scroller = byId("scroller");
const table = byId("matrix");
const hasDtypes = data.dtypes.some((_, index) => index !== data.untyped);
const chosenBackends = new Set();
let chosenKernel = null;
let columns = [];
let rows = [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function sourceLink(site, properties) {
  const file = data.files[site.file].split("/").map(encodeURIComponent).join("/");
  const href = data.link.replaceAll("{line}", site.line).replaceAll("{file}", () => file);
  return element("a", { href, ...properties });
}

const place = (site) => `${data.files[site.file]}:${site.line}`;
const sitesWith = (cell, dtype) => cell.sites.filter((site) => site.dtypes.includes(dtype));
const has = (cell, dtype) => cell.dtypes.includes(dtype);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function matches(cell) {
  const wanted = byId("with").value;
  const unwanted = byId("without").value;
  return (
    (chosenBackends.size === 0 || chosenBackends.has(cell.backend)) &&
    (wanted === "" || has(cell, Number(wanted))) &&
    (unwanted === "" || (cell.typed && !has(cell, Number(unwanted))))
  );
}

function applyFilters() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  rows = data.kernels.filter(
    (kernel) =>
      words.every((word) => kernel.name.toLowerCase().includes(word)) && kernel.cells.some(matches),
  );
  columns = data.backends
    .map((backend, index) => ({ ...backend, index }))
    .filter(({ index }) => chosenBackends.size === 0 || chosenBackends.has(index));
  scroller.scrollTop = 0; // Before any change to the document, or it would be laid out twice.
  byId("totals").textContent =
    rows.length === data.kernels.length
      ? `${count(rows.length, "kernel")} on ${count(data.backends.length, "backend")}`
      : `${rows.length.toLocaleString("en")} of ${count(data.kernels.length, "kernel")}`;
  byId("empty").hidden = rows.length > 0;
  drawHead();
  drawRows(0, false);
}

function countByColumn() {
  const totals = data.backends.map(() => ({ kernels: 0, dtypes: data.dtypes.map(() => 0) }));
  for (const kernel of rows) {
    for (const cell of kernel.cells) {
      const total = totals[cell.backend];
      total.kernels++;
      for (const dtype of cell.dtypes) total.dtypes[dtype]++;
    }
  }
  return totals;
}

function drawHead() {
  const totals = countByColumn();
  const headRow = (label, className = "") =>
    element("tr", { className }, element("th", { className: "name" }, label));
  const [backends, dtypes, sums] = [headRow(""), headRow(""), headRow("kernels", "total")];
  const strip = (items) => element("td", {}, element("div", { className: "strip" }, ...items));
  const label = (dtype) =>
    element("span", { className: "dtype", title: data.dtypes[dtype] }, data.dtypes[dtype]);
  const sum = (number) => element("span", { className: number < 1000 ? "" : "long" }, number);
  for (const backend of columns) {
    const total = totals[backend.index];
    const heading = [backend.name, element("small", {}, total.kernels)];
    backends.append(element("th", { className: "backend" }, ...heading));
    dtypes.append(strip(backend.dtypes.map(label)));
    sums.append(strip(backend.dtypes.map((dtype) => sum(total.dtypes[dtype]))));
  }
  table.tHead.replaceChildren(backends, ...(hasDtypes ? [dtypes, sums] : []));
}

const subject = (kernel, cell, dtype) =>
  `${kernel.name}, ${data.backends[cell.backend].name}, ${data.dtypes[dtype]}`;

function mark(kernel, cell, dtype) {
  const sites = sitesWith(cell, dtype);
  const lines = sites.map((site) => place(site) + (site.when ? ` when ${site.when}` : ""));
  const title = [subject(kernel, cell, dtype), ...lines].join("\n");
  const className = cell.sometimes.includes(dtype) ? "mark sometimes" : "mark always";
  return sourceLink(sites[0], { className, title, tabIndex: -1 });
}

function drawCell(kernel, cell, backend) {
  const strip = element("div", { className: cell.typed ? "strip typed" : "strip" });
  strip.style.width = `${backend.dtypes.length * COLUMN_WIDTH}px`;
  let skipped = 0;
  for (const dtype of backend.dtypes) {
    if (!has(cell, dtype)) {
      skipped++;
      continue;
    }
    const link = strip.appendChild(mark(kernel, cell, dtype));
    if (skipped) link.style.marginLeft = `${skipped * COLUMN_WIDTH}px`;
    skipped = 0;
  }
  strip.onmousemove = (event) => {
    const position = Math.floor((event.clientX - strip.getBoundingClientRect().left) / COLUMN_WIDTH);
    const dtype = backend.dtypes[position];
    const isMissing = cell.typed && dtype !== undefined && dtype !== data.untyped && !has(cell, dtype);
    strip.title = isMissing ? `${subject(kernel, cell, dtype)}: missing` : "";
  };
  return strip;
}

function drawRow(kernel) {
  const open = element("button", { title: kernel.name, onclick: () => choose(kernel) }, kernel.name);
  const className = kernel === chosenKernel ? "kernel chosen" : "kernel";
  const row = element("tr", { className }, element("th", { className: "name", scope: "row" }, open));
  for (const backend of columns) {
    const cell = kernel.cells.find((candidate) => candidate.backend === backend.index);
    row.append(element("td", {}, cell ? drawCell(kernel, cell, backend) : ""));
  }
  return row;
}

// Rows that stay in view are left alone, so they keep their layout and the keyboard's focus.
let drawn = new Map();
const [above, below] = [element("tr", {}), element("tr", {})];
table.tBodies[0].append(above, below);

function drawRows(top, reuse) {
  const first = Math.max(0, Math.floor(top / ROW_HEIGHT) - SPARE_ROWS);
  const shown = rows.slice(first, Math.ceil((top + innerHeight) / ROW_HEIGHT) + SPARE_ROWS);
  const earlier = drawn;
  drawn = new Map(shown.map((kernel) => [kernel, (reuse && earlier.get(kernel)) || drawRow(kernel)]));
  for (const [kernel, row] of earlier) if (drawn.get(kernel) !== row) row.remove();
  let previous = above;
  for (const row of drawn.values()) {
    if (!row.isConnected) previous.after(row);
    previous = row;
  }
  above.style.height = `${first * ROW_HEIGHT}px`;
  below.style.height = `${Math.max(0, rows.length - first - shown.length) * ROW_HEIGHT}px`;
}

function describe(cell, site) {
  const line = (...children) => element("p", {}, ...children);
  return [
    element("h3", {}, [data.backends[cell.backend].name, site.variant].filter(Boolean).join(" · ")),
    line(sourceLink(site, { textContent: place(site) })),
    site.function ? line(element("code", {}, site.function)) : "",
    cell.typed ? line(site.dtypes.map((dtype) => data.dtypes[dtype]).join(", ")) : "",
    site.when ? line("when ", element("code", {}, site.when)) : "",
  ];
}

function choose(kernel) {
  drawn.get(chosenKernel)?.classList.remove("chosen");
  chosenKernel = kernel === chosenKernel ? null : kernel;
  drawn.get(chosenKernel)?.classList.add("chosen");
  byId("details").hidden = chosenKernel === null;
  byId("details").replaceChildren(
    element("button", { onclick: () => choose(kernel) }, "Close"),
    element("h2", {}, kernel.name),
    ...kernel.cells.flatMap((cell) => cell.sites.flatMap((site) => describe(cell, site))),
  );
}

function backendButton(backend, index) {
  const button = element("button", { type: "button", ariaPressed: "false" }, backend.name);
  button.onclick = () => {
    if (!chosenBackends.delete(index)) chosenBackends.add(index);
    button.ariaPressed = String(chosenBackends.has(index));
    applyFilters();
  };
  return button;
}

for (const id of ["with", "without"]) {
  const options = data.dtypes.map((dtype, index) => new Option(dtype, index));
  byId(id).append(new Option("–", ""), ...options.filter((_, index) => index !== data.untyped));
  byId(id).parentElement.hidden = !hasDtypes;
}
document.querySelector("#legend .missing").parentElement.hidden = !hasDtypes;
table.classList.toggle("untyped", !hasDtypes);
const longestName = data.kernels.reduce((most, kernel) => Math.max(most, kernel.name.length), 8);
table.style.setProperty("--name-width", `${Math.min(longestName, hasDtypes ? 36 : 60) + 1}ch`);
byId("backends").append(...data.backends.map(backendButton));
byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => event.preventDefault();
scroller.onscroll = window.onresize = () => drawRows(scroller.scrollTop, true);
applyFilters();
