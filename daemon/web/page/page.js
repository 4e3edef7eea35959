// Names and messages come from users' files, so they only ever enter the page as text nodes.

const REFRESH_MS = 1000;
const search = document.getElementById("search");
const wantedPages = { failures: 1, queue: 1, history: 1 };

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function link(text, href, className = "") {
  return Object.assign(element("a", className, text), { href });
}

function formatCount(count) {
  return count.toLocaleString("en");
}

function detail(text, tone = "") {
  return text ? element("div", `detail ${tone}`, text) : "";
}

function modelCell({ input, shown: { name, folder, pipeline } }) {
  const title = Object.assign(element("div", "name", name), { title: input });
  return element("td", "model", title, detail(folder ? `${pipeline} · in ${folder}` : pipeline));
}

function figureCell(figure) {
  if (!figure?.now) return element("td", "number", "–");
  const { was, now, change, remark } = figure;
  const values = element("div", "whole", was ? element("span", "before", `${was} → `) : "", now);
  return element("td", "number", values, detail(change, figure.is_better ? "better" : "worse"), detail(remark));
}

// Activations are only a part of an arena, so they never stand in its place.
function arenaCell({ arena, activations }) {
  if (arena) return figureCell(arena);
  return element("td", "number", element("span", "before", "not sized"), detail(activations?.now && `activations ${activations.now}`));
}

function finishedCell(job) {
  const time = new Date(job.finished_unix_ms);
  const isToday = time.toDateString() === new Date().toDateString();
  const when = isToday ? time.toLocaleTimeString() : time.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const took = job.ms < 1000 ? `${job.ms} ms` : `${(job.ms / 1000).toFixed(1)} s`;
  return element("td", "time", when, detail(`took ${took}`));
}

function filesCell({ id, files, products }) {
  const unfolded = 6;
  const entry = (text, presence, path, className) =>
    presence === "present"
      ? link(text, `jobs/${id}/${path}`, className)
      : element("span", "gone", element("s", "", text), ` ${presence}`);
  const entries = files.map(({ suffix, presence }) => entry(suffix, presence, `product${encodeURIComponent(suffix)}`));
  const report = files.find(({ suffix }) => suffix === ".report.json");
  if (report?.presence === "present") entries.unshift(entry("Report", "present", "report", "report"));
  if (products.length > files.length) entries.push(detail(`and ${products.length - files.length} more`));
  const rest = entries.splice(unfolded);
  const fold = rest.length ? element("details", "", element("summary", "", "more"), element("div", "files", ...rest)) : "";
  return element("td", "", element("div", "files", ...entries), fold);
}

function badge(word) {
  return element("span", `badge ${word}`, word);
}

// A row's cells after the model's. The daemon words the figures, as the terminal and the report do.
const CELLS = {
  failures: (job) => [
    element("td", "reason wide", job.shown.reason),
    element("td", "number", String(job.attempts)),
    finishedCell(job),
    filesCell(job),
  ],
  queue: ({ shown }) => [element("td", "", badge(shown.state)), element("td", "reason", shown.reason)],
  history: ({ shown, ...job }) => [
    figureCell(shown.file),
    figureCell(shown.operators),
    arenaCell(shown),
    element("td", "verdict", shown.accuracy ? badge(shown.accuracy.status) : "", detail(shown.accuracy?.text)),
    finishedCell(job),
    filesCell(job),
  ],
};

function jobRows(section, job) {
  const cells = [modelCell(job), ...CELLS[section.id](job)];
  // On a narrow screen each cell stands under its column's heading.
  section.querySelectorAll("th").forEach((heading, at) => (cells[at].dataset.label = heading.textContent.trim()));
  const warnings = (job.shown.warnings ?? []).map((text) =>
    element("tr", "warning", Object.assign(element("td", "wide", text), { colSpan: cells.length })),
  );
  return element("tbody", "", element("tr", "", ...cells), ...warnings);
}

// A part that has not changed is left alone, so that a selection or the keyboard's focus in it survives.
const drawn = new WeakMap();
function redraw(node, facts, makeChildren) {
  const text = JSON.stringify(facts);
  if (drawn.get(node) !== text) node.replaceChildren(...makeChildren());
  drawn.set(node, text);
}

function showJobs(section, jobs) {
  const table = section.querySelector("table");
  const texts = jobs.map((job) => JSON.stringify(job));
  const kept = new Map([...table.tBodies].map((rows) => [drawn.get(rows), rows]));
  for (const [text, rows] of kept) if (!texts.includes(text)) rows.remove();
  jobs.forEach((job, at) => {
    const rows = kept.get(texts[at]) ?? jobRows(section, job);
    rows.dataset.id = job.id;
    drawn.set(rows, texts[at]);
    if (table.tBodies[at] !== rows) table.insertBefore(rows, table.tBodies[at] ?? null);
  });
}

function showSection(section, { total, page, pages, first, jobs }) {
  wantedPages[section.id] = page;
  section.classList.toggle("is-empty", total === 0);
  section.classList.toggle("is-searched", search.value.trim() !== "");
  section.querySelector("small").textContent =
    pages > 1 ? `${formatCount(first)} to ${formatCount(first + jobs.length - 1)} of ${formatCount(total)}` : total || "";
  section.querySelector("nav").hidden = pages === 1;
  // A button that is disabled outright would lose the focus.
  const [previous, next] = section.querySelectorAll("nav button");
  previous.setAttribute("aria-disabled", page === 1);
  next.setAttribute("aria-disabled", page === pages);
  showJobs(section, jobs);
}

// If what has the focus is redrawn, the focus goes to the same link, or else to its job or its list.
function keepingFocus(change) {
  const focused = document.activeElement;
  const [id, section] = [focused.closest("tbody")?.dataset.id, focused.closest("section")];
  change();
  if (!section || (document.activeElement === focused && focused.offsetParent)) return;
  const links = [...document.querySelectorAll(`tbody[data-id="${id}"] .files a`)];
  const same = links.find(({ href }) => href === focused.href);
  same?.closest("details")?.setAttribute("open", "");
  (same ?? links[0] ?? section.querySelector("h2")).focus({ preventScroll: true });
}

function show(overview) {
  const { counts, problems, watches } = overview;
  document.title = `${counts.failed ? `(${counts.failed} failed) ` : ""}tflpipe watch`;
  document.getElementById("version").textContent = `tflpipe ${overview.version}`;
  redraw(document.getElementById("counts"), counts, () =>
    Object.entries(counts).map(([state, count]) =>
      element("div", count ? state : "", element("dt", "", state), element("dd", "", formatCount(count))),
    ),
  );
  redraw(document.getElementById("watches"), watches, () =>
    watches.map(({ dir, pipeline, output }) =>
      element("li", "", element("code", "", dir), " → ", element("b", "", pipeline), " → ", element("code", "", output)),
    ),
  );
  redraw(document.getElementById("problems"), problems, () =>
    problems.map(({ subject, message }) => element("p", "", element("b", "", `${subject}: `), message)),
  );
  for (const name of Object.keys(CELLS)) showSection(document.getElementById(name), overview[name]);
}

function showConnection(isLive) {
  const status = document.getElementById("connection");
  const text = isLive ? "live" : "the daemon does not answer";
  if (status.textContent !== text) status.textContent = text;
  document.body.className = isLive ? "live" : "lost";
}

function overviewAddress() {
  const pages = Object.entries(wantedPages).map(([name, page]) => `&${name}=${page}`);
  return `api/overview?search=${encodeURIComponent(search.value.replace(/\s+/g, " "))}${pages.join("")}`;
}

let refreshes = 0;
async function refresh() {
  const own = ++refreshes;
  try {
    const response = await fetch(overviewAddress(), { signal: AbortSignal.timeout(10 * REFRESH_MS) });
    const overview = await response.json();
    if (own === refreshes) keepingFocus(() => show(overview));
    showConnection(true);
  } catch {
    showConnection(false);
  }
}

async function keepFresh() {
  if (!document.hidden || refreshes === 0) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

search.addEventListener("input", () => {
  for (const name in wantedPages) wantedPages[name] = 1;
  refresh();
});
for (const section of document.querySelectorAll("section")) {
  section.querySelectorAll("nav button").forEach((button, isNext) =>
    button.addEventListener("click", () => {
      wantedPages[section.id] += isNext ? 1 : -1;
      refresh();
    }),
  );
}
keepFresh();
