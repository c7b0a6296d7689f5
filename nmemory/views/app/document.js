// Shows memory_export's Markdown. It reads only the lines that export.py writes.

const ROWS_AT_ONCE = 400;
const BADGES = /^(taint:yes|reads_like_an_order|tier \w+|falsified|expired|not_yet_valid|corrupt|local_only|tombstoned \(\w+\))$/;
const GRAVE = /reads_like_an_order|quarantined|falsified|corrupt|tombstoned/;

let entries = [];
let summary = "";

/** Undoes escapes.markdown, but for controls, which stay spelled out. */
function plain(text) {
  return text.replace(/\\([^a-zA-Z])|&middot;/g, (_, escaped) => escaped ?? "·");
}

function read(markdown) {
  const found = [];
  let section, kind;
  for (const line of markdown.split("\n")) {
    if (line.startsWith("## ")) [section, kind] = [plain(line.slice(3)), ""];
    else if (line.startsWith("### ")) kind = line.slice(4);
    else if (line.startsWith("- ")) {
      found.push({ section, kind, line: line.slice(2), text: fold(`${section} ${kind} ${plain(line)}`) });
    }
  }
  return found;
}

function row(line) {
  const [first, ...fields] = line.split(" · ");
  const edge = first.match(/^(\S+) --(\w+)--> (\S+)$/);
  const [, id, title = ""] = edge
    ? [first, edge[1], `${edge[2].replace("_", " ")} ${edge[3]}`]
    : first.match(/^\*\*(\S+)\*\*(?: "(.*)")?$/);
  // Every import is tainted, so there the badge says only that.
  const tainted = fields.includes("externally-imported") ? "imported" : "tainted";
  const badges = fields.filter((field) => BADGES.test(field)).map((field) =>
    element("span", { className: GRAVE.test(field) ? "badge grave" : "badge" },
      field.replace("taint:yes", tainted).replace("tier ", "").replaceAll("_", " ")));
  const details = fields.filter((field) => !BADGES.test(field) && field !== "taint:no").map(detail);
  const onclick = () => {
    search.value = id;
    draw();
  };
  return element("li", {},
    element("button", { className: "id", title: `Find all that names ${id}`, onclick }, id),
    element("div", {},
      element("bdi", {}, plain(title)), ...badges,
      element("div", { className: "details" }, ...details)));
}

/** Times show as dates, and whole on hover. */
function detail(field) {
  const isTime = /^[-\d]{10}T\S+( → \S+)?$/.test(field);
  return isTime
    ? element("span", { title: field }, field.replace(/T\S+/g, ""))
    : element("bdi", {}, plain(field));
}

function draw(most = ROWS_AT_ONCE) {
  const matches = matcher();
  const found = entries.filter((entry) => matches(entry.text));
  const page = new DocumentFragment();
  let last = {}, list;
  for (const entry of found.slice(0, most)) {
    const opensSection = entry.section !== last.section;
    if (opensSection) page.append(element("h2", {}, entry.section));
    if (opensSection || entry.kind !== last.kind) {
      if (entry.kind) page.append(element("h3", {}, entry.kind.replace("_", " ")));
      list = page.appendChild(element("ul"));
    }
    list.append(row(entry.line));
    last = entry;
  }
  if (found.length > most) {
    const label = `Show more (${counted(found.length - most, "row")} left)`;
    page.append(element("button", { id: "more", onclick: () => draw(most * 2) }, label));
  }
  if (!found.length) {
    page.append(element("p", { className: "empty" }, entries.length ? "No match" : "Nothing to show"));
  }
  main.replaceChildren(page);
  say(search.value.trim() ? `${found.length} of ${counted(entries.length, "row")}` : summary);
}

search.oninput = () => draw();

start(({ markdown, warning }) => {
  const [, stamp = ""] = markdown.match(/^> generated_at: (\S+)$/m) ?? [];
  const count = counters(markdown.match(/^> capsules=.*$/m)[0]);
  entries = read(markdown);
  summary = warning ?? [
    counted(count.capsules, "capsule"),
    `${count.superseded} superseded`,
    `${count.tombstoned} forgotten`,
    counted(count.relations, "relation"),
    counted(count.projects, "project"),
  ].join(" · ");
  document.querySelector("#stamp").textContent = stamp.replace(/T(\d\d:\d\d).*/, " $1 UTC");
  draw();
});
