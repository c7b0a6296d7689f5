// Draws memory_visual's diagram. It reads only the Mermaid statements that visual.py writes.

const MOST_NODES = 200;
const MOST_EDGES = 400;
const MARGIN = 20;
// A wide drawing shrinks to fit, down to this scale, and then scrolls.
const LEAST_SCALE = 0.7;
const VIEWS = { dag: "Work", relations: "Relations", tiers: "Tiers" };

let graph;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function read(mermaid) {
  const [type, comment, ...statements] = mermaid.split("\n").map((line) => line.trim());
  const nodes = new Map();
  const edges = [];
  let group = "", banner, found;
  for (const line of statements) {
    if ((found = line.match(/^subgraph tier_(\w+)/))) {
      group = found[1];
    } else if ((found = line.match(/^cycle_banner\["(.*)"\]/))) {
      banner = found[1];
    } else if ((found = line.match(/^(\w+)\["(\w+-\d+):? ?(.*)"\](?::::(\w+))?$/))) {
      const [, name, id, escaped, state = ""] = found;
      const label = escaped.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code));
      nodes.set(name, { id, label, state, group, text: fold(`${id} ${label} ${state} ${group}`) });
    } else if ((found = line.match(/^(\w+) --([->])(?:\|(\w+)\|)? (\w+)$/))) {
      const [, from, head, kind = "", to] = found;
      edges.push({ from: nodes.get(from), to: nodes.get(to), kind, directed: head === ">" });
    }
  }
  const { view } = counters(comment);
  return { view, sideways: type.endsWith("LR"), nodes: [...nodes.values()], edges, banner };
}

/** What to draw: the matches, each with its neighbours, as far as there is room. */
function chosen(matching) {
  const around = new Map([...matching].map((node) => [node, [node]]));
  for (const { from, to } of graph.edges) {
    around.get(from)?.push(to);
    around.get(to)?.push(from);
  }
  const wanted = [...new Set([...around.values()].flat())];
  const nodes = new Set(wanted.slice(0, MOST_NODES));
  const edges = graph.edges.filter(({ from, to }) => nodes.has(from) && nodes.has(to));
  const isCut = wanted.length > MOST_NODES || edges.length > MOST_EDGES;
  return { nodes: [...nodes], edges: edges.slice(0, MOST_EDGES), isCut };
}

function drawNode(node, [x, y], isMatch) {
  const className = `node ${node.state} ${isMatch ? "" : "neighbour"}`;
  const badge = node.state ? [element("span", { className: "badge" }, node.state)] : [];
  return shape("foreignObject", { x: x - NODE.width / 2, y: y - NODE.height / 2, ...NODE },
    element("div", { className, title: node.label },
      element("header", {}, element("span", { className: "id" }, node.id), ...badge),
      element("p", { dir: "auto" }, node.label)));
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
    shape("text", { x: (x1 + x2) / 2, y: (y1 + y2) / 2 + (sideways ? -6 : 2) }, edge.kind.replace("_", " ")));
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
    const { parts, size, sideways } = fitted(members, edges, room);
    for (const { corner, centres, paths } of parts) {
      svg.append(shape("g", { transform: `translate(${MARGIN + corner[0]} ${height + corner[1]})` },
        ...paths.map(([edge, points]) => drawEdge(edge, points, sideways)),
        ...centres.map(([node, centre]) => drawNode(node, centre, matching.has(node)))));
    }
    width = Math.max(width, size[0] + 2 * MARGIN);
    height += size[1] + MARGIN;
  }
  const scale = Math.max(LEAST_SCALE, Math.min(1, main.clientWidth / width));
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", Math.floor(width * scale));
  return svg;
}

function draw() {
  if (!graph) return;
  const matches = matcher();
  const matching = new Set(graph.nodes.filter((node) => matches(node.text)));
  const { nodes, edges, isCut } = chosen(matching);
  main.replaceChildren(nodes.length
    ? drawing(nodes, edges, matching)
    : element("p", { className: "empty" }, graph.nodes.length ? "No match" : "Nothing to show"));
  const drawn = counted(nodes.length, "node") + (edges.length ? ` and ${counted(edges.length, "edge")}` : "");
  say(graph.warning ?? [
    (search.value.trim() ? `${matching.size} of ` : "") + counted(graph.nodes.length, "node"),
    graph.edges.length && counted(graph.edges.length, "edge"),
    isCut && `Only ${drawn} are drawn: search to see others.`,
    graph.banner,
  ].filter(Boolean).join(" · "));
}

search.oninput = draw;
// The height follows the drawing, so only a change of width calls for a new one.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) draw();
  drawnWidth = innerWidth;
});

start(({ mermaid, warning }, host) => {
  graph = { ...read(mermaid), warning };
  const views = Object.entries(VIEWS).filter(([view]) => host.callsTools || view === graph.view);
  document.querySelector("nav").replaceChildren(...views.map(([view, name]) =>
    element("button", {
      ariaPressed: String(view === graph.view),
      onclick: () => view === graph.view || host.call("memory_visual", { view }),
    }, name)));
  draw();
});
