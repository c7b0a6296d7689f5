// Which notes a place shows, and how many each other choice would.

const WEEK = 7 * 24 * 3600 * 1000;
const FOLDED_AT_ONCE = 250;
const WORRIES = ["proposed", "drifted", "source_missing", "conflicting"];
const VIEWS = { "": "Newest", week: "This week", attention: "Needs attention" };
// For each filter of a place, the values under which a note is found.
const FILTERS = {
  show: (note, now) => ["", now - Date.parse(note.at) < WEEK && "week", needsAttention(note) && "attention"],
  project: (note) => [note.project],
  state: (note) => [!note.excluded?.length && "current", ...statesOf(note)],
  kind: (note) => [note.kind],
  tag: (note) => note.tags?.map((tag) => tag.toLowerCase()) ?? [],
};

/** Nothing relies on a retired note, so only damage to it matters. */
function needsAttention(note) {
  const states = statesOf(note);
  const isOrder = states.includes("reads_like_an_order") && !states.includes("confirmed");
  return states.includes("corrupt") || (!isRetired(note) && (isOrder || WORRIES.some((it) => states.includes(it))));
}

/** The notes, newest first, each with what filters and searches go by. */
function catalogued(notes, now) {
  return notes.map((note) => ({
    note,
    time: Date.parse(note.at) || 0,
    values: Object.values(FILTERS).map((of) => [...new Set(of(note, now).filter((it) => it || it === ""))]),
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

/** `counts[name]` has, for each value of that filter, how many notes choosing it would give. */
function filtered(entries, place, words) {
  const names = Object.keys(FILTERS);
  const tallies = names.map(() => new Map());
  // A note's own id comes first, then a match in its text, then one in what stands around it.
  const ranks = [[], [], []];
  const typed = place.q?.trim().toLowerCase();
  for (const entry of entries) {
    if (words.length && !holdsAll(folded(entry).all, words)) continue;
    const failed = names.filter((name, at) => place[name] && !entry.values[at].includes(place[name]));
    names.forEach((name, at) => {
      if (failed.some((other) => other !== name)) return;
      for (const value of entry.values[at]) tallies[at].set(value, (tallies[at].get(value) ?? 0) + 1);
    });
    if (failed.length) continue;
    const isInText = !words.length || holdsAll(folded(entry).text, words);
    ranks[entry.note.id === typed ? 0 : isInText ? 1 : 2].push(entry.note);
  }
  return { found: ranks.flat(), counts: Object.fromEntries(names.map((name, at) => [name, tallies[at]])) };
}
