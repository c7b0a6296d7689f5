// Which notes a place shows, and how many each other choice would.

const WEEK = 7 * 24 * 3600 * 1000;
const FOLDED_AT_ONCE = 250;
const VIEWS = { "": "Newest", week: "This week", attention: "Needs attention", given: "Given" };
// The views that have an order of their own.
const ORDERS = {
  attention: (a, b) => a.review.place - b.review.place,
  given: (a, b) => b.given - a.given,
};
// For each filter of a place but `file`, the values under which a note is found.
const FILTERS = {
  show: (note, now) => ["", now - Date.parse(note.at) < WEEK && "week", note.review && "attention", note.given && "given"],
  project: (note) => [note.project],
  state: (note) => [!note.excluded?.length && "current", ...statesOf(note)],
  kind: (note) => [note.kind],
  tag: (note) => note.tags?.map((tag) => tag.toLowerCase()) ?? [],
};

/** The current notes on each file and folder, as `recall --path` found them for the export. */
class FileIndex {
  #notes = new Map();
  #names = new Set();

  constructor(pairs = [], byId = new Map()) {
    for (const [numbers, paths] of pairs) {
      const notes = new Set(numbers.map((number) => byId.get(`cap-${number}`)).filter((note) => note && !note.excluded));
      for (const path of paths) {
        this.#notes.set(path, notes);
        this.#names.add(path.split("/").at(-1).toLowerCase());
      }
    }
  }

  notesOn(path) {
    return this.#notes.get(path) ?? new Set();
  }

  /** The path in an anchor or a typed word, with or without its lines, if it has notes. */
  pathIn(text = "") {
    const path = text.replaceAll("\\", "/").replace(/^\.?\/|\/$/g, "");
    return [path, path.replace(/[:#].*/, "")].find((known) => this.#notes.get(known)?.size);
  }

  endsInName(word) {
    return this.#names.has(word.split("/").at(-1));
  }
}

/** The notes, newest first, each with what filters and searches go by. */
function catalogued(notes, now) {
  return notes.map((note) => ({
    note,
    time: Date.parse(note.at) || 0,
    values: Object.values(FILTERS).map((of) => [...new Set(of(note, now).filter((value) => value || value === ""))]),
  })).sort((a, b) => b.time - a.time);
}

function folded(entry) {
  return (entry.folded ??= { all: searchable(entry.note), text: fold(entry.note.text ?? "") });
}

/** Folds the notes a few at a time while the reader looks, so that the first key does not wait. */
function prepare(entries, from = 0) {
  if (from >= entries.length) return;
  setTimeout(() => {
    entries.slice(from, from + FOLDED_AT_ONCE).forEach(folded);
    prepare(entries, from + FOLDED_AT_ONCE);
  });
}

/** What the search box asks for. A word that is a known path also finds the notes on that path. */
function query(typed, files) {
  return searchTerms(typed).map((term) => {
    const path = /[./\\]/.test(term) ? files.pathIn(term) : undefined;
    return { pattern: patternFor(term, files.endsInName(term.toLowerCase())), path, notes: files.notesOn(path) };
  });
}

function matches(entry, terms, part) {
  return terms.every(({ pattern, notes }) => notes.has(entry.note) || pattern.test(folded(entry)[part]));
}

/**
 * Gives the notes `found`, those that would be without the file filter, and how many match under no
 * filter at all. `counts[name]` has, for each value of a filter, how many notes choosing it would give.
 */
function filtered(entries, place, terms, files) {
  const names = Object.keys(FILTERS);
  const tallies = names.map(() => new Map());
  const onFile = place.file && files.notesOn(place.file);
  // A note's own id comes first, then a match in its text, then one in what stands around it.
  const ranks = [[], [], []];
  const typed = place.q?.trim().toLowerCase();
  const matching = entries.filter((entry) => matches(entry, terms, "all"));
  const onAnyFile = [];
  for (const entry of matching) {
    const failed = names.filter((name, at) => place[name] && !entry.values[at].includes(place[name]));
    if (!failed.length) onAnyFile.push(entry.note);
    if (onFile && !onFile.has(entry.note)) continue;
    names.forEach((name, at) => {
      if (failed.some((other) => other !== name)) return;
      for (const value of entry.values[at]) tallies[at].set(value, (tallies[at].get(value) ?? 0) + 1);
    });
    if (!failed.length) ranks[entry.note.id === typed ? 0 : matches(entry, terms, "text") ? 1 : 2].push(entry.note);
  }
  const found = ranks.flat();
  if (Object.hasOwn(ORDERS, place.show)) found.sort(ORDERS[place.show]);
  const counts = Object.fromEntries(names.map((name, at) => [name, tallies[at]]));
  return { found, counts, onAnyFile, unfiltered: matching.length };
}

/** The files that these notes cite most, each with how many of them are on it. */
function fileCounts(notes, files, most, chosen) {
  const citing = new Map();
  for (const { file } of notes) if (file) citing.set(file, (citing.get(file) ?? 0) + 1);
  const paths = [...citing.keys()].sort((a, b) => citing.get(b) - citing.get(a)).slice(0, most);
  const among = new Set(notes);
  const count = (path) => [...files.notesOn(path)].filter((note) => among.has(note)).length;
  return new Map([...paths, chosen].filter(Boolean).map((path) => [path, count(path)]));
}
