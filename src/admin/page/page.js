// The web page: it asks the API for everything once a second.
//
// What the server says may hold a message's text, so it reaches the page only as text nodes, never as markup.

const INTERVAL = 1000;
const CHARTED_SECONDS = 120;
const ROWS_SHOWN = 200;
// A wide drawing shrinks to fit, but no further than this.
const LEAST_SCALE = 0.8;

const byId = (id) => document.getElementById(id);
const memory = [];
// By flow: its last count, and its rates.
const throughput = new Map();
let tab = "errors";
let drawn = "";
let complaint = "";
let isChanging = false;
let latestRefresh = 0;

// The API

async function call(path, method = "GET") {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(`api/${path}`, { method, headers });
  const isJson = response.headers.get("Content-Type") === "application/json";
  const body = await (isJson ? response.json() : response.text());
  if (!response.ok) throw Object.assign(new Error(body.error?.detail ?? body.error ?? ""), { status: response.status });
  return body;
}

const flowPath = (name, what) => `flows/${encodeURIComponent(name)}/${what}`;
const fragment = () => new URLSearchParams(location.hash.slice(1));

async function change(what) {
  [isChanging, complaint] = [true, ""];
  for (const control of document.querySelectorAll(".toolbar button, .toolbar input")) control.disabled = true;
  // A refused redeploy has no message here, as the flow itself tells of it.
  await call(flowPath(byId("name").textContent, what), "POST").catch((error) => (complaint = error.message));
  isChanging = false;
  await refresh();
}

async function refresh() {
  const turn = ++latestRefresh;
  try {
    if (!sessionStorage.token) return askForToken(false);
    const [server, flows, queues] = await Promise.all([call("server"), call("flows"), call("queues").catch(() => null)]);
    const flow = flows.find((it) => it.name === fragment().get("flow")) ?? flows[0] ?? { name: "", state: "none" };
    const version = JSON.stringify([flow.name, flow.deployed ?? flow.problem]);
    const [drawing, statistics, entries] = await Promise.all([
      flow.name && version !== drawn ? call(flowPath(flow.name, "drawing")) : null,
      flow.deployed ? call(flowPath(flow.name, "statistics")).then((it) => it.WMQIStatisticsAccounting) : null,
      entriesOf(flow),
    ]);
    if (turn !== latestRefresh) return;
    [byId("content").hidden, byId("sign-in").hidden, byId("offline").hidden] = [false, true, true];
    byId("server").textContent = `${server.version}, up since ${new Date(server.started).toLocaleString()}`;
    if (drawing) showDrawing(drawing, version);
    remember(server, flows);
    showFlows(flows, flow);
    showControls(flow);
    showFigures(statistics);
    showChart(byId("throughput"), throughput.get(flow.name)?.rates ?? [], count);
    showChart(byId("memory"), memory, (bytes) => `${(bytes / 1e6).toFixed(1)} MB`);
    showTable(byId("queues"), [["Queue", (it) => it.name], ["Depth", (it) => count(it.depth), "number"]], queues ?? [],
      queues ? "None is in use." : "They cannot be read.");
    showDetails(statistics, entries);
  } catch (error) {
    if (error.status === 401) return askForToken(true);
    byId("offline").hidden = error.status !== undefined;
  }
}

function entriesOf(flow) {
  if (tab === "activity") return flow.deployed ? call(flowPath(flow.name, "activity")) : [];
  return tab === "errors" || tab === "log" ? call(tab) : [];
}

function askForToken(wasWrong) {
  delete sessionStorage.token;
  if (wasWrong) byId("wrong-token").hidden = false;
  [byId("content").hidden, byId("sign-in").hidden] = [true, false];
}

// Figures as text

const count = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 1 : 0 });

function time(microseconds) {
  const [size, unit] = [[1e6, "s"], [1e3, "ms"]].find(([size]) => microseconds >= size) ?? [1, "µs"];
  return `${count(microseconds / size)} ${unit}`;
}

const mean = (total, number) => (number ? time(total / number) : "");

// Showing

function element(name, className, ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

// Leaves alone what has not changed, or what the reader is selecting text in.
function fill(parent, children) {
  const selection = getSelection();
  if (!selection.isCollapsed && parent.contains(selection.anchorNode)) return;
  children.forEach((child, place) => {
    const old = parent.children[place];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

function stateOf(flow) {
  return flow.inputIsBroken ? ["broken", "cannot read its input"] : [flow.state, flow.state];
}

// A link stays while its figures change, so that it keeps the focus and takes a click.
function showFlows(flows, chosen) {
  const list = byId("flows");
  const names = JSON.stringify(flows.map((flow) => flow.name));
  if (list.dataset.names !== names) {
    list.dataset.names = names;
    list.replaceChildren(...flows.map((flow) => {
      const link = element("a", "", flow.name, element("small", "faint", element("span", ""), element("span", "")));
      return Object.assign(link, { href: `#${new URLSearchParams({ flow: flow.name })}` });
    }));
  }
  flows.forEach((flow, place) => {
    const link = list.children[place];
    const [state, figures] = link.querySelectorAll("span");
    link.ariaCurrent = flow === chosen ? "page" : null;
    [state.className, state.textContent] = stateOf(flow);
    figures.textContent = [
      flow.deployed && ` · ${count(flow.messages)} in`,
      flow.messagesWithErrors && ` · ${count(flow.messagesWithErrors)} with errors`,
      flow.deployed && flow.problem && " · new version refused",
    ].filter(Boolean).join("");
  });
}

function showControls(flow) {
  byId("name").textContent = flow.name;
  [byId("state").className, byId("state").textContent] = stateOf(flow);
  const problem = [complaint, flow.problem].filter(Boolean).join("\n");
  if (byId("problem").textContent !== problem) byId("problem").textContent = problem;
  byId("problem").hidden = !problem;
  if (isChanging) return;
  byId("start").disabled = flow.state !== "stopped";
  byId("stop").disabled = flow.state !== "running";
  byId("redeploy").disabled = !flow.name;
  byId("trace").disabled = byId("instances").disabled = !flow.deployed;
  byId("trace").checked = Boolean(flow.userTrace);
  if (document.activeElement !== byId("instances")) byId("instances").value = flow.additionalInstances ?? "";
}

function showDrawing(text, version) {
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  byId("drawing").replaceChildren(svg);
  svg.style.minWidth = `${LEAST_SCALE * svg.getAttribute("width")}px`;
  for (const panel of svg.querySelectorAll("[data-inside]")) {
    const node = svg.querySelector(`[data-node="${panel.dataset.inside}"]`);
    node.classList.add("opens");
    node.addEventListener("click", () => {
      const distance = panel.getBoundingClientRect().top - byId("drawing").getBoundingClientRect().top;
      byId("drawing").scrollBy({ top: distance, behavior: "smooth" });
    });
  }
  drawn = version;
}

function showFigures(statistics) {
  const flow = statistics?.MessageFlow;
  byId("summary").textContent = !flow ? "" : [
    `${count(flow.TotalInputMessages)} messages`,
    flow.TotalInputMessages && `${mean(flow.TotalElapsedTime, flow.TotalInputMessages)} each, at most ${time(flow.MaximumElapsedTime)}`,
    `${count(flow.TotalNumberOfBackouts)} rolled back`,
    "a node shows its own mean time, and a wire that of everything after it",
  ].filter(Boolean).join(" · ");
  if (!statistics) return;
  for (const part of byId("drawing").querySelectorAll("[data-node], [data-wire]")) {
    const { node, wire } = part.dataset;
    const figures = wire ? statistics.Wires[wire] : nodeFigures(statistics, node, part.classList.contains("opens"));
    const passed = figures?.CountOfInvocations ?? 0;
    const failed = figures?.CountOfErrors ? ` · ${count(figures.CountOfErrors)} failed` : "";
    part.querySelector(".figures").textContent = passed ? `${count(passed)} × ${mean(figures.TotalElapsedTime, passed)}${failed}` : "";
    part.classList.toggle("busy", Boolean(wire) && passed > Number(part.dataset.passed ?? passed));
    part.classList.toggle("failed", figures?.CountOfErrors > 0);
    part.dataset.passed = passed;
  }
}

// A subflow node does nothing itself, so it shows the sums of the nodes in it.
function nodeFigures({ Nodes, Wires }, place, isSubflow) {
  if (!isSubflow) return Nodes[place];
  const { Label } = Nodes[place];
  const sum = (items, name) => items.reduce((total, item) => total + item[name], 0);
  const inner = Nodes.filter((node) => node.Label.startsWith(`${Label}.`));
  return {
    CountOfInvocations: sum(Wires.filter((wire) => wire.To === Label), "CountOfInvocations"),
    TotalElapsedTime: sum(inner, "TotalElapsedTime"),
    CountOfErrors: sum(inner, "CountOfErrors"),
  };
}

function remember(server, flows) {
  const now = performance.now() / 1000;
  const add = (points, value) => {
    points.push([now, value]);
    while (points[0][0] < now - CHARTED_SECONDS) points.shift();
  };
  if (server.memory) add(memory, server.memory);
  for (const { name, messages = 0, deployed } of flows) {
    const last = throughput.get(name);
    // A click refreshes too, and too short a span would give a wild rate.
    if (last && now - last.at < INTERVAL / 2000) continue;
    if (last) {
      const rate = (messages - (last.deployed === deployed ? last.messages : 0)) / (now - last.at);
      // One point would draw no line.
      if (!last.rates.length) last.rates.push([last.at, rate]);
      add(last.rates, rate);
    }
    throughput.set(name, { at: now, messages, deployed, rates: last?.rates ?? [] });
  }
}

function showChart(chart, points, spell) {
  const [now, latest] = points.at(-1) ?? [0, 0];
  const peak = Math.max(0, ...points.map(([, value]) => value));
  const places = points.map(([at, value]) => [CHARTED_SECONDS - (now - at), 99 - (peak ? (90 * value) / peak : 0)]);
  chart.querySelector("polyline").setAttribute("points", places.join(" "));
  const corners = places.length ? [[CHARTED_SECONDS, 100], [places[0][0], 100]] : [];
  chart.querySelector("polygon").setAttribute("points", [...places, ...corners].join(" "));
  chart.querySelector("output").textContent = points.length ? spell(latest) : "";
  chart.querySelector(".peak").textContent = points.length ? `peak ${spell(peak)}` : "";
}

// A column is its heading, what it shows of a row, and a class.
function showTable(table, columns, rows, ifEmpty) {
  const line = (name, cell) => element("tr", "", ...columns.map((column) => element(name, column[2] ?? "", cell(column))));
  const lines = [line("th", ([heading]) => heading), ...rows.map((row) => line("td", ([, show]) => show(row) ?? ""))];
  fill(table, rows.length ? lines : [element("tr", "", element("th", "", ifEmpty))]);
}

function showDetails(statistics, entries) {
  for (const button of byId("tabs").children) button.ariaSelected = button.dataset.tab === tab;
  const number = (heading, name) => [heading, (row) => (name in row ? count(row[name]) : ""), "number"];
  const average = (heading, name) => [heading, (row) => mean(row[name], row.CountOfInvocations), "number"];
  const when = ["Time", (entry) => new Date(entry.time).toLocaleTimeString(), "time"];
  const [flow, node, from] = [["Flow", (it) => it.flow], ["Node", (it) => it.node], ["From", (it) => it.from]];
  const text = ["What happened", (entry) => element("pre", entry.level, entry.text)];
  const latest = entries.slice(-ROWS_SHOWN).reverse();
  const [columns, rows] = {
    errors: [[when, flow, node, text], latest],
    activity: [[when, node, text], latest],
    log: [[when, flow, from, text], latest],
    nodes: [[
      ["Node", (it) => it.Label], ["Type", (it) => it.Type], number("Messages", "CountOfInvocations"), number("Errors", "CountOfErrors"),
      average("Mean time", "TotalElapsedTime"), average("Mean CPU", "TotalCPUTime"),
      ["Longest", (it) => (it.CountOfInvocations ? time(it.MaximumElapsedTime) : ""), "number"],
      ["Left by", (it) => it.TerminalStatistics.filter((end) => end.Type === "Output" && end.CountOfInvocations)
        .map((end) => `${end.Label} ${count(end.CountOfInvocations)}`).join(", ")],
    ], statistics?.Nodes ?? []],
    parsers: [[
      ["Parser", (it) => it.Name], number("Reads", "Reads"), number("Failed", "FailedReads"), number("Largest, KB", "MaxReadKB"),
      number("Writes", "Writes"), number("Failed", "FailedWrites"), number("Largest, KB", "MaxWrittenKB"), number("Peak fields", "Fields"),
    ], statistics?.Parsers ?? []],
  }[tab];
  showTable(byId("details"), columns, rows, "Nothing so far.");
}

// Starting

function takeTokenFromLink() {
  if (!fragment().has("token")) return;
  sessionStorage.token = fragment().get("token");
  history.replaceState(null, "", location.pathname);
}

for (const name of ["start", "stop", "redeploy"]) byId(name).addEventListener("click", () => change(name));
byId("trace").addEventListener("change", ({ target }) => change(`trace?on=${target.checked}`));
byId("instances").addEventListener("change", ({ target }) => change(`instances?additional=${target.valueAsNumber}`));
byId("tabs").addEventListener("click", ({ target }) => {
  tab = target.dataset.tab ?? tab;
  getSelection().removeAllRanges();
  refresh();
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header can hold nothing else, and no token does.
  sessionStorage.token = byId("token").value.trim().replace(/[^!-~]/g, "?");
  byId("token").value = "";
  refresh();
});
addEventListener("hashchange", () => {
  complaint = "";
  takeTokenFromLink();
  refresh();
});

takeTokenFromLink();
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, INTERVAL));
}
