"use strict";
// Only the rows in view are in the document, so the page is as quick at 50,000 rows as at 50.
// All text from the scanned tree goes in through `textContent` or attributes, never as markup.
const ROW_HEIGHT = 24;
const SPARE_ROWS = 12;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const scroller = byId("scroller");
const table = byId("matrix");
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
const has = (cell, dtype) => cell.always.includes(dtype) || cell.sometimes.includes(dtype);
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
  byId("totals").textContent =
    rows.length === data.kernels.length
      ? `${count(rows.length, "kernel")} on ${count(data.backends.length, "backend")}`
      : `${rows.length.toLocaleString("en")} of ${count(data.kernels.length, "kernel")}`;
  byId("empty").hidden = rows.length > 0;
  drawHead();
  scroller.scrollTop = 0;
  drawRows();
}

function countByColumn() {
  const totals = data.backends.map(() => ({ kernels: 0, dtypes: data.dtypes.map(() => 0) }));
  for (const kernel of rows) {
    for (const cell of kernel.cells) {
      const total = totals[cell.backend];
      total.kernels++;
      for (const dtype of cell.always) total.dtypes[dtype]++;
      for (const dtype of cell.sometimes) total.dtypes[dtype]++;
    }
  }
  return totals;
}

function drawHead() {
  const totals = countByColumn();
  const headRow = (label, className = "") =>
    element("tr", { className }, element("th", { className: "name" }, label));
  const [backends, dtypes, sums] = [headRow(""), headRow(""), headRow("kernels", "total")];
  for (const backend of columns) {
    const total = totals[backend.index];
    const heading = { className: "backend first", colSpan: backend.dtypes.length };
    backends.append(element("th", heading, backend.name, element("small", {}, total.kernels)));
    backend.dtypes.forEach((dtype, position) => {
      const edge = position === 0 ? " first" : "";
      const label = element("span", {}, data.dtypes[dtype]);
      dtypes.append(element("th", { className: `dtype${edge}` }, label));
      sums.append(element("td", { className: edge }, total.dtypes[dtype]));
    });
  }
  table.tHead.replaceChildren(backends, dtypes, sums);
}

function mark(kernel, cell, dtype) {
  const what = `${kernel.name}, ${data.backends[cell.backend].name}, ${data.dtypes[dtype]}`;
  if (!has(cell, dtype)) {
    if (!cell.typed) return "";
    return element("i", { className: "mark missing", title: `${what}: missing` });
  }
  const sites = sitesWith(cell, dtype);
  const always = cell.always.includes(dtype);
  const lines = sites.map((site) => place(site) + (site.when ? ` when ${site.when}` : ""));
  const title = [what, ...lines].join("\n");
  const className = always ? "mark always" : "mark sometimes";
  return sourceLink(sites[0], { className, title, tabIndex: -1 });
}

function drawRow(kernel) {
  const open = element("button", { title: kernel.name, onclick: () => choose(kernel) }, kernel.name);
  const className = kernel === chosenKernel ? "kernel chosen" : "kernel";
  const row = element("tr", { className }, element("th", { className: "name", scope: "row" }, open));
  for (const backend of columns) {
    const cell = kernel.cells.find((candidate) => candidate.backend === backend.index);
    if (!cell) {
      row.append(element("td", { className: "first", colSpan: backend.dtypes.length }));
      continue;
    }
    backend.dtypes.forEach((dtype, position) => {
      const className = position === 0 ? "first" : "";
      row.append(element("td", { className }, mark(kernel, cell, dtype)));
    });
  }
  return row;
}

// Rows that stay in view keep their elements, and with them the keyboard's focus.
let drawn = new Map();

function drawRows(reuse = false) {
  const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const room = Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
  const shown = rows.slice(first, first + room);
  const focused = document.activeElement;
  const spacer = (height) => element("tr", { style: `height: ${height * ROW_HEIGHT}px` });
  drawn = new Map(shown.map((kernel) => [kernel, (reuse && drawn.get(kernel)) || drawRow(kernel)]));
  const after = Math.max(0, rows.length - first - shown.length);
  table.tBodies[0].replaceChildren(spacer(first), ...drawn.values(), spacer(after));
  if (table.contains(focused)) focused.focus({ preventScroll: true });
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
}
const longestName = data.kernels.reduce((most, kernel) => Math.max(most, kernel.name.length), 8);
table.style.setProperty("--name-width", `${Math.min(longestName, 36) + 1}ch`);
byId("backends").append(...data.backends.map(backendButton));
byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => event.preventDefault();
scroller.onscroll = window.onresize = () => drawRows(true);
applyFilters();
