// Names and messages come from users' files, so they only ever enter the page as text nodes.

const REFRESH_MS = 1000;
const search = document.getElementById("search");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function link(text, href, className = "") {
  return Object.assign(element("a", className, text), { href });
}

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  const amount = bytes / 1024 ** power;
  return `${amount.toFixed(power === 0 || amount >= 100 ? 0 : amount >= 10 ? 1 : 2)} ${units[power]}`;
}

function formatCount(count) {
  return count.toLocaleString("en");
}

function formatChange(before, after) {
  if (before === 0) return "new";
  if (after >= 3 * before) return `×${(after / before).toFixed(1)}`;
  const percent = (100 * Math.abs(after - before)) / before;
  return `${after < before ? "−" : "+"}${percent.toFixed(percent < 10 ? 1 : 0)}%`;
}

function modelCell(job, watches) {
  const watch = watches.find(({ dir }) => job.input.startsWith(`${dir}/`));
  const folders = (watch ? job.input.slice(watch.dir.length + 1) : job.input).split("/");
  const name = element("div", "name", folders.pop());
  name.title = job.input;
  const detail = folders.length ? `${job.pipeline} · in ${folders.join("/")}` : job.pipeline;
  return element("td", "model", name, element("div", "detail", detail));
}

function changeCell(job, figure, format) {
  const [before, after] = [job.before?.[figure], job.after?.[figure]];
  if (before === undefined || after === undefined) return element("td", "number detail", "–");
  if (before === after) return element("td", "number", format(after), element("div", "detail", "unchanged"));
  const change = element("div", `detail ${after < before ? "better" : "worse"}`, formatChange(before, after));
  return element("td", "number", element("span", "before", `${format(before)} → `), format(after), change);
}

function finishedCell(job) {
  const time = new Date(job.finished_unix_ms);
  const isToday = time.toDateString() === new Date().toDateString();
  const when = isToday ? time.toLocaleTimeString() : time.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const took = job.ms < 1000 ? `${job.ms} ms` : `${(job.ms / 1000).toFixed(1)} s`;
  return element("td", "time", when, element("div", "detail", `took ${took}`));
}

function filesCell(job) {
  const shown = 6;
  const suffixes = job.suffixes.toSorted((a, b) => (b === ".tflite") - (a === ".tflite"));
  const links = suffixes
    .slice(0, shown)
    .map((suffix) => link(suffix, `jobs/${job.id}/product${encodeURIComponent(suffix)}`));
  if (suffixes.includes(".report.json")) links.unshift(link("Report", `jobs/${job.id}/report`, "report"));
  if (suffixes.length > shown) links.push(element("span", "detail", `and ${suffixes.length - shown} more`));
  return element("td", "", element("div", "files", ...links));
}

function badgeCell(word) {
  return element("td", "", element("span", `badge ${word}`, word));
}

function verificationCell({ verification, warnings }) {
  const cell = badgeCell(verification);
  if (warnings.length) {
    const count = element("div", "detail worse", `${warnings.length} warning${warnings.length > 1 ? "s" : ""}`);
    cell.append(Object.assign(count, { title: warnings.join("\n") }));
  }
  return cell;
}

const CELLS = {
  failures: (job) => [
    element("td", "reason", job.error),
    element("td", "number", String(job.attempts)),
    finishedCell(job),
    filesCell(job),
  ],
  queue: (job) => [badgeCell(job.state), element("td", "reason", job.error ?? "")],
  history: (job) => [
    changeCell(job, "bytes", formatBytes),
    changeCell(job, "ops", formatCount),
    changeCell(job, "arena_bytes", formatBytes),
    verificationCell(job),
    finishedCell(job),
    filesCell(job),
  ],
};

// A part that has not changed is left alone, so that a selection or the keyboard's focus in it survives.
const drawn = new Map();
function redraw(node, facts, makeChildren) {
  const text = JSON.stringify(facts);
  if (drawn.get(node) !== text) node.replaceChildren(...makeChildren());
  drawn.set(node, text);
}

function showSection(name, { total, jobs }, watches) {
  const section = document.getElementById(name);
  section.classList.toggle("is-empty", total === 0);
  section.querySelector("small").textContent =
    total > jobs.length ? `${jobs.length} of ${formatCount(total)}` : total || "";
  redraw(section.querySelector("tbody"), [jobs, watches], () =>
    jobs.map((job) => element("tr", "", modelCell(job, watches), ...CELLS[name](job))),
  );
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
  for (const name of Object.keys(CELLS)) showSection(name, overview[name], watches);
}

function showConnection(isLive) {
  const status = document.getElementById("connection");
  const text = isLive ? "live" : "the daemon does not answer";
  if (status.textContent !== text) status.textContent = text;
  document.body.className = isLive ? "live" : "lost";
}

async function refresh() {
  const wanted = search.value;
  try {
    const address = `api/overview?search=${encodeURIComponent(wanted)}`;
    const response = await fetch(address, { signal: AbortSignal.timeout(10 * REFRESH_MS) });
    const overview = await response.json();
    if (wanted === search.value) show(overview);
    showConnection(true);
  } catch {
    showConnection(false);
  }
}

async function keepFresh() {
  if (!document.hidden || drawn.size === 0) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

search.addEventListener("input", refresh);
keepFresh();
