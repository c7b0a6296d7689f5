// For a host that lets no view call a tool: notes made from the lines that export.py writes.

const STATE_FIELD = /^(?:tier )?(archived|quarantined|proposed|falsified|expired|not_yet_valid|corrupt)$/;
const FLAG_FIELD = /^(reads_like_an_order|done|local_only)$/;

/** Undoes escapes.markdown, but for controls, which stay spelled out. */
function unescaped(text) {
  return text?.replace(/\\([^a-zA-Z])|&middot;/g, (_, escaped) => escaped ?? "·");
}

function headlines(markdown) {
  const notes = new Map();
  let project, kind, found;
  for (const line of markdown.split("\n")) {
    if (line.startsWith("## ")) [project, kind] = [line.match(/^## project (.*)/)?.[1]];
    else if (line.startsWith("### ")) kind = line === "### unclassified" ? undefined : line.slice(4);
    else if ((found = line.match(/^- (\S+) --(\w+)--> (\S+)/))) {
      notes.get(found[1])?.links.push([spaced(found[2]), found[3]]);
    } else if (line.startsWith("- **")) {
      const note = headline(line, project, kind);
      notes.set(note.id, note);
    }
  }
  return [...notes.values()].reverse();
}

function headline(line, project, kind) {
  const [first, ...fields] = line.split(" · ");
  const [, id, text] = first.match(/^- \*\*(\S+)\*\*(?: "(.*)")?$/);
  const all = (pattern) => fields.flatMap((field) => field.match(pattern)?.[1] ?? []);
  const one = (pattern) => unescaped(all(pattern)[0]);
  const successors = one(/^superseded by (cap-.*)/)?.split(", ") ?? [];
  const mode = one(/^tombstoned \((\w+)\)$/);
  return {
    id, kind, mode,
    text: unescaped(text),
    project: unescaped(project) ?? one(/^project (.*)/),
    at: one(/^(\S+) → \S+$/),
    source: one(/^(.* @ .*)$/),
    reason: one(/^reason "(.*)"$/),
    excluded: [mode && "forgotten", successors.length && "superseded", ...all(STATE_FIELD)].filter(Boolean),
    flags: all(FLAG_FIELD),
    links: successors.map((other) => ["superseded by", other]),
  };
}
