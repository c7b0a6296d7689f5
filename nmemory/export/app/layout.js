// Places a directed graph in layers, so that edges run one way and go around the nodes.

const NODE = { width: 196, height: 84 };
const GAP = 18;
// The room that an edge takes where it passes through a layer.
const LANE = 8;

/** The connected parts: those with work that is ready first, then the largest. */
function components(nodes, edges) {
  const partOf = new Map(nodes.map((node) => [node, { nodes: [node], edges: [] }]));
  for (const { from, to } of edges) {
    const [kept, joined] = [partOf.get(from), partOf.get(to)];
    if (kept === joined) continue;
    kept.nodes.push(...joined.nodes);
    for (const node of joined.nodes) partOf.set(node, kept);
  }
  for (const edge of edges) partOf.get(edge.from).edges.push(edge);
  const hasReady = (part) => part.nodes.some((node) => node.state === "ready");
  return [...new Set(partOf.values())].sort((a, b) => hasReady(b) - hasReady(a) || b.nodes.length - a.nodes.length);
}

/** Each node's layer: past all that lead to it, but for the edges that close a loop. */
function depths({ nodes, edges }) {
  const depth = new Map();
  const visit = (node) => {
    if (!depth.has(node)) {
      depth.set(node, -1);
      const before = edges.filter((edge) => edge.to === node).map((edge) => visit(edge.from));
      depth.set(node, Math.max(-1, ...before) + 1);
    }
    return depth.get(node);
  };
  nodes.toReversed().forEach(visit);
  // A node that nothing leads to moves up to the first that it leads to.
  for (const node of nodes.filter((node) => !edges.some((edge) => edge.to === node))) {
    const after = edges.filter((edge) => edge.from === node).map((edge) => depth.get(edge.to));
    if (after.length) depth.set(node, Math.min(...after) - 1);
  }
  return depth;
}

/** Slots in layers: one for each node, and one for each edge in every layer that it crosses. */
function layered(part, breadth) {
  const layers = [];
  const slot = (depth, size) => {
    const made = { depth, size, at: 0, linked: [] };
    (layers[depth] ??= []).push(made);
    return made;
  };
  const depth = depths(part);
  const slots = new Map(part.nodes.map((node) => [node, slot(depth.get(node), breadth)]));
  const routes = new Map();
  for (const edge of part.edges) {
    const route = [slots.get(edge.from)];
    const end = slots.get(edge.to);
    const step = Math.sign(end.depth - route[0].depth);
    while (route.at(-1) !== end) {
      const last = route.at(-1);
      const next = last.depth + step === end.depth ? end : slot(last.depth + step, LANE);
      last.linked.push(next);
      next.linked.push(last);
      route.push(next);
    }
    routes.set(edge, route);
  }
  return { layers, slots, routes };
}

/** Moves each slot towards the mean of those linked to it, which also undoes crossings. */
function align(layers) {
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  for (const side of [-1, 1, -1, 1, -1]) {
    for (const layer of side < 0 ? layers : layers.toReversed()) {
      for (const slot of layer) {
        const pulling = slot.linked.filter((other) => other.depth === slot.depth + side);
        slot.wanted = pulling.length ? mean(pulling.map((other) => other.at)) : slot.at;
      }
      layer.sort((a, b) => a.wanted - b.wanted);
      let taken = -Infinity;
      for (const slot of layer) {
        slot.at = Math.max(slot.wanted, taken + slot.size / 2);
        taken = slot.at + slot.size / 2 + GAP;
      }
      const drift = mean(layer.map((slot) => slot.at - slot.wanted));
      for (const slot of layer) slot.at -= drift;
    }
  }
}

/** One part's size, its nodes' centres, and the points that each edge passes through. */
function arrange(part, sideways) {
  const [breadth, length] = sideways ? [NODE.height, NODE.width] : [NODE.width, NODE.height];
  const pitch = length + (sideways ? 104 : 50);
  const { layers, slots, routes } = layered(part, breadth);
  align(layers);
  const least = Math.min(...layers.map(([first]) => first.at - first.size / 2));
  const most = Math.max(...layers.map((layer) => layer.at(-1).at + layer.at(-1).size / 2));
  const point = (across, along) => (sideways ? [along, across - least] : [across - least, along]);
  const centre = (slot) => slot.depth * pitch + length / 2;

  const path = (edge, route) => {
    const step = Math.sign(route.at(-1).depth - route[0].depth);
    // Edges between the same two nodes lie side by side.
    const twins = part.edges.filter((other) => [other.from, other.to].every(
      (end) => end === edge.from || end === edge.to));
    const aside = (twins.indexOf(edge) - (twins.length - 1) / 2) * Math.min(24, 56 / twins.length);
    const sides = (slot) => [-step, step].map((side) =>
      point(slot.at + (slot.size === LANE ? 0 : aside), centre(slot) + (side * length) / 2));
    return route.flatMap(sides).slice(1, -1);
  };
  return {
    size: point(most, (layers.length - 1) * pitch + length),
    centres: [...slots].map(([node, slot]) => [node, point(slot.at, centre(slot))]),
    paths: [...routes].map(([edge, route]) => [edge, path(edge, route)]),
  };
}

/** Arranges each part, and packs the parts in rows of about this width. */
function layout(nodes, edges, sideways, width) {
  const parts = components(nodes, edges).map((part) => arrange(part, sideways));
  const widest = Math.max(width, ...parts.map((part) => part.size[0]));
  let [x, y, right, bottom] = [0, 0, 0, 0];
  for (const part of parts) {
    if (x + part.size[0] > widest) [x, y] = [0, bottom + GAP];
    part.corner = [x, y];
    right = Math.max(right, x + part.size[0]);
    bottom = Math.max(bottom, y + part.size[1]);
    x += part.size[0] + GAP;
  }
  return { parts, size: [right, bottom] };
}
