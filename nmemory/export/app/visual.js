// Draws memory_visual's graph, as graph_for_view in mermaid.py gives it.

const MOST_NODES = 200;
const MOST_EDGES = 400;
const MOST_READY = 5;
const MARGIN = 20;
// A wide drawing shrinks to fit, down to this scale, and then scrolls.
const LEAST_SCALE = 0.7;
const VIEWS = { dag: "Work", relations: "Relations", tiers: "Tiers" };
// Where there is not room for all the work, it is drawn in this order.
const URGENCY = ["cycle", "ready", "unresolved", "blocked", "held", "done"];

const dialog = document.body.appendChild(element("dialog", { ariaLabel: "Note" }));
const readyList = element("nav", { id: "ready", ariaLabel: "Ready work" });
main.before(readyList);
let graph;
let openedId;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Joins the edges to their nodes, and puts the nodes in groups and in order. */
function arranged({ view, ...data }) {
  const nodes = new Map();
  for (const { id, label = "", state = "", group = "" } of data.nodes) {
    const aside = [];
    if (!label) aside.push(id.startsWith("out-") ? "an outcome" : "in another project");
    const progress = state === "done" ? "finished" : "open";
    nodes.set(id, { id, label, state, group: view === "dag" ? progress : group, aside });
  }
  const edges = data.edges.map(([from, to, kind]) =>
    ({ from: nodes.get(from), to: nodes.get(to), kind, directed: kind !== "related" }));
  // Open and finished work are drawn apart, so an edge between them is put into words.
  for (const { from, to } of edges.filter(({ from, to }) => from.group !== to.group)) {
    from.aside.push(`before ${to.id}`);
    to.aside.push(`after ${from.id}`);
  }
  const all = [...nodes.values()];
  for (const node of all) node.text = fold([node.id, node.label, node.state, node.group, ...node.aside].join("\n"));
  if (view === "dag") {
    // Of finished work, the latest is of most interest.
    all.sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state) ||
      (a.state === "done" ? b.id.slice(4) - a.id.slice(4) : 0));
  }
  return { ...data, view, sideways: view === "relations", nodes: all, edges };
}

/** What to draw: the matches, each with its neighbours, as far as there is room. */
function chosen(matching) {
  const around = new Map([...matching].map((node) => [node, [node]]));
  for (const { from, to } of graph.edges) {
    around.get(from)?.push(to);
    around.get(to)?.push(from);
  }
  // Finished work never takes the room of open work, even as a neighbour.
  const wanted = [...new Set([...around.values()].flat())]
    .sort((a, b) => (a.state === "done") - (b.state === "done"));
  const nodes = new Set(wanted.slice(0, MOST_NODES));
  const edges = graph.edges.filter(({ from, to }) => nodes.has(from) && nodes.has(to) && from.group === to.group);
  const isCut = wanted.length > MOST_NODES || edges.length > MOST_EDGES;
  return { nodes: graph.nodes.filter((node) => nodes.has(node)), edges: edges.slice(0, MOST_EDGES), isCut };
}

/** Shows the whole note over the graph. Closing it gives the focus back to its node. */
function openNote(id) {
  const firstLine = [{ id, text: graph.nodes.find((node) => node.id === id)?.label ?? "" }];
  // An answer may come after the reader has closed the note, or opened another.
  const update = (notes, remark) => dialog.open && openedId === id && showNote(notes, remark);
  const failed = (error) => update(firstLine, `Only the first line is shown. ${error.message}`);
  openedId = id;
  showNote(firstLine, "Reading the whole note…");
  host.call("memory_visual", { for_view: { id } }, failed).then(({ notes }) => update(notes), failed);
}

function showNote(notes, remark) {
  const link = ({ note }, { className = "" }, ...children) => {
    if (!note || note === openedId) return element("span", { className }, children);
    const onclick = (event) => {
      event.preventDefault();
      openNote(note);
    };
    return element("a", { href: `#${note}`, className, onclick }, children);
  };
  const find = (wanted) => notes.find((note) => note.id === wanted);
  const close = element("button", { onclick: () => dialog.close() }, "Close");
  const shown = card(notes[0], { link, find }, { whole: true });
  fill(dialog, element("div", {}, shown, element("footer", {}, element("span", {}, remark), close)));
  if (!dialog.open) dialog.showModal();
  shown.focus();
}

function drawNode(node, [x, y], isMatch) {
  const className = `node ${node.state} ${isMatch ? "" : "neighbour"}`;
  return shape("foreignObject", { x: x - NODE.width / 2, y: y - NODE.height / 2, ...NODE },
    element("button", { className, title: node.label, onclick: () => openNote(node.id) },
      element("header", {},
        element("span", { className: "id" }, node.id),
        node.state && element("span", { className: "badge" }, node.state)),
      element("p", { dir: "auto" }, node.label),
      node.aside.length && element("small", {}, node.aside.join(", "))));
}

function drawEdge(edge, points, sideways) {
  const curves = points.slice(1).map(([x, y], place) => {
    const [fromX, fromY] = points[place];
    const [midX, midY] = [(fromX + x) / 2, (fromY + y) / 2];
    return sideways
      ? `C${midX},${fromY} ${midX},${y} ${x},${y}`
      : `C${fromX},${midY} ${x},${midY} ${x},${y}`;
  });
  const [[x1, y1], [x2, y2]] = points;
  const head = edge.directed ? "url(#arrow)" : "none";
  return shape("g", { class: "edge" },
    shape("path", { d: `M${points[0]} ${curves.join(" ")}`, "marker-end": head }),
    shape("text", { x: (x1 + x2) / 2, y: (y1 + y2) / 2 + (sideways ? -6 : 2) }, spaced(edge.kind)));
}

/** The layout in the diagram's own direction, unless that is too wide and the other narrower. */
function fitted(nodes, edges, room) {
  const [own, turned] = [graph.sideways, !graph.sideways].map(
    (sideways) => ({ ...layout(nodes, edges, sideways, room), sideways }));
  return own.size[0] * LEAST_SCALE > room && turned.size[0] < own.size[0] ? turned : own;
}

function drawing(nodes, edges, matching) {
  const room = main.clientWidth - 2 * MARGIN;
  const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6 };
  const svg = shape("svg", { role: "group", "aria-label": VIEWS[graph.view] },
    shape("marker", { ...arrow, orient: "auto" }, shape("path", { d: "M0,0 8,4 0,8z" })));
  let [width, height] = [0, MARGIN];
  for (const group of new Set(nodes.map((node) => node.group))) {
    if (group) {
      svg.append(shape("text", { class: "heading", x: MARGIN, y: height + 12 }, group));
      height += 24;
    }
    const members = nodes.filter((node) => node.group === group);
    const { parts, size, sideways } = fitted(members, edges.filter((edge) => edge.from.group === group), room);
    for (const { corner, centres, paths } of parts) {
      svg.append(shape("g", { transform: `translate(${MARGIN + corner[0]} ${height + corner[1]})` },
        ...paths.map(([edge, points]) => drawEdge(edge, points, sideways)),
        // The keyboard goes through the nodes as the eye does.
        ...centres.toSorted(([, a], [, b]) => (sideways && a[0] - b[0]) || a[1] - b[1] || a[0] - b[0])
          .map(([node, centre]) => drawNode(node, centre, matching.has(node)))));
    }
    width = Math.max(width, size[0] + 2 * MARGIN);
    height += size[1] + MARGIN;
  }
  const scale = Math.max(LEAST_SCALE, Math.min(1, main.clientWidth / width));
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", Math.floor(width * scale));
  return svg;
}

/** Unlike scrollIntoView, this never moves the host's own page. */
function bringIntoView(node) {
  main.scrollTo(0, 0);
  const [box, frame] = [node ?? main, main].map((part) => part.getBoundingClientRect());
  const [left, top] = [box.right - frame.right, box.bottom - frame.bottom];
  main.scrollTo(left > 0 ? left + (frame.width - box.width) / 2 : 0, top > 0 ? top + (frame.height - box.height) / 2 : 0);
}

/** Names the work that is ready above the drawing, where it may lie anywhere. */
function drawReady(isSearching) {
  const ready = isSearching ? [] : graph.nodes.filter((node) => node.state === "ready");
  const showAll = () => {
    search.value = "ready";
    search.focus();
    draw();
  };
  fill(readyList,
    ready.length && element("b", {}, "Ready"),
    ready.slice(0, MOST_READY).map(({ id, label }) =>
      element("button", { title: label, onclick: () => openNote(id) }, element("span", { className: "id" }, id), " ", label)),
    ready.length > MOST_READY && element("button", { onclick: showAll }, `All ${figure(ready.length)}`));
}

function draw() {
  if (!graph) return;
  const words = searchTerms(search.value).map((term) => patternFor(term));
  // The name of a state means that state, so "ready" does not find "already".
  const state = URGENCY.find((name) => graph.view === "dag" && name === search.value.trim());
  const matching = new Set(graph.nodes.filter((node) => (state ? node.state === state : holdsAll(node.text, words))));
  drawReady(words.length);
  const { nodes, edges, isCut } = chosen(matching);
  main.replaceChildren(nodes.length
    ? drawing(nodes, edges, matching)
    : element("p", { className: "empty" }, graph.nodes.length ? "No match" : "Nothing to show"));
  mark(main, words);
  bringIntoView(main.querySelector(".node:not(.neighbour)"));
  const drawn = counted(nodes.length, "node") + (edges.length ? ` and ${counted(edges.length, "edge")}` : "");
  say(
    (words.length ? `${matching.size} of ` : "") + counted(graph.nodes.length, "node"),
    graph.edges.length && counted(graph.edges.length, "edge"),
    isCut && `Only ${drawn} are drawn: search to see others.`,
    graph.banner,
    graph.warning,
  );
}

search.oninput = draw;
// The height follows the drawing, so only a change of width calls for a new one.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) draw();
  drawnWidth = innerWidth;
});

dialog.onclick = ({ target }) => target === dialog && dialog.close();

async function fetchGraph(args) {
  const whenLate = (error) => complain(error, () => fetchGraph(args));
  show(await host.call("memory_visual", { view: "dag", ...args, for_view: true }, whenLate));
}

function show(data) {
  graph = arranged(data);
  const hadFocus = views.contains(document.activeElement);
  const offered = Object.entries(VIEWS).filter(([view]) => host.callsTools || view === graph.view);
  fill(views, offered.map(([view, name]) =>
    element("button", {
      ariaCurrent: view === graph.view ? "true" : null,
      onclick: () => view === graph.view || fetchGraph({ view }).catch(complain),
    }, name)));
  if (hadFocus) views.querySelector("[aria-current]").focus();
  draw();
}

// Some hosts do not pass on the data that comes with a result.
host.connect(async (_, data) => (data ? show(data) : fetchGraph(host.input))).catch(complain);
