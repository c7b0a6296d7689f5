// The document: a list of notes to search and filter, and a page for each note.

const AT_ONCE = 30;
const MORE = 100;
// Long notes come fewer at a time, so that a key in the search box is never slow.
const CHARACTERS_AT_ONCE = 100_000;
const MOST_TAGS = 15;
const HEADINGS = { project: "Projects", state: "States", kind: "Kinds", tag: "Tags" };
const VERSION_LINKS = ["supersedes", "superseded by"];
const NARROW = matchMedia("(max-width: 44rem)");

const data = document.querySelector("#data").textContent.trim();
const filters = element("details", { id: "filters", open: !NARROW.matches });
const chosen = element("span", { id: "chosen" });
const list = element("div", { id: "notes", tabIndex: -1 });
const trail = parent === window ? new BrowserTrail(arrive, entryNow) : new OwnTrail(arrive);

let head = {};
let entries = [];
let byId = new Map();
let projects = [];
let place = {};
let saving;
// A search is one place in the history, however many keys it took.
let isTyping = false;

// Moving about

function entryNow() {
  return { depth: trail.current.depth, place, spot: spotNow() };
}

function save() {
  clearTimeout(saving);
  if (list.isConnected) trail.replace(entryNow());
}

function saveSoon() {
  clearTimeout(saving);
  saving = setTimeout(save, 150);
}

function go(to) {
  if (address(to) === address(place)) return;
  save();
  const isFromList = list.contains(document.activeElement);
  const focus = to.note ? [to.note] : isFromList ? [list.id] : spotNow().focus;
  trail.push({ depth: trail.current.depth + 1, place: to, spot: { focus } });
  arrive();
}

function arrive() {
  clearTimeout(saving);
  const { spot } = trail.current;
  place = trail.current.place;
  isTyping = false;
  search.value = place.q ?? "";
  draw(spot);
  if (!focusOnSpot(spot) && spot?.focus[0]) list.focus({ preventScroll: true });
}

search.oninput = () => {
  if (!isTyping) {
    save();
    trail.push({ depth: trail.current.depth + 1, place });
  }
  isTyping = true;
  place = { ...place, note: "", q: search.value };
  draw();
  saveSoon();
};

/** A link to this place with `change` made to it. By `key`, the focus finds it when it is drawn again. */
function link(change, { key = JSON.stringify(change), ...properties }, ...children) {
  const to = { ...place, note: "", ...change };
  if (change.tag) to.tag = change.tag.toLowerCase();
  const onclick = (event) => {
    if (parent === window && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    if (properties.rel === "prev" && trail.current.depth) trail.back();
    else go(to);
  };
  const made = element("a", { href: address(to), onclick, ...properties }, children);
  made.dataset.key = key;
  return made;
}

const view = { link, find: (id) => byId.get(id), absent: data && "not in this export" };

// Drawing

function draw(spot) {
  const words = patterns(place.q);
  const { found, counts } = filtered(entries, place, words);
  document.body.classList.toggle("one-note", Boolean(place.note));
  document.title = ["nMEMORY", place.note || place.q?.trim() || place.project].filter(Boolean).join(" · ");
  drawChoices(counts);
  if (place.note) drawNote(place.note);
  else drawList(found, words, spot);
  mark(list, words);
  scrollToSpot(spot);
}

function valueShown(name, value) {
  return { state: spaced(value), kind: spaced(value), tag: `#${value}` }[name] ?? value;
}

function drawChoices(counts) {
  const choice = (name, value, label) => {
    const count = counts[name].get(value) ?? 0;
    const isChosen = (place[name] ?? "") === value;
    const change = { [name]: isChosen && name !== "show" ? "" : value };
    return link(change, { key: `${name} ${value}`, ariaCurrent: isChosen ? "true" : null, className: count ? "" : "none" },
      element("bdi", {}, label), " ", element("span", { className: "count" }, figure(count)));
  };
  const offered = (name) => {
    if (name === "project") return projects;
    const values = [...counts[name]].sort((a, b) => b[1] - a[1]).map(([value]) => value);
    return [...new Set([...(name === "tag" ? values.slice(0, MOST_TAGS) : values), place[name]])].filter(Boolean);
  };
  fill(views, Object.entries(VIEWS).map(([value, label]) => choice("show", value, label)));
  fill(filters, element("summary", {}, "Projects, states, kinds and tags"),
    Object.entries(HEADINGS).map(([name, heading]) => {
      const choices = offered(name).map((value) => choice(name, value, valueShown(name, value)));
      return choices.length && [element("h2", {}, heading), element("nav", { ariaLabel: heading }, choices)];
    }));
}

function drawList(found, words, spot = {}) {
  const removable = Object.keys(HEADINGS).filter((name) => place[name]).map((name) =>
    link({ [name]: "" }, { title: "Remove this filter" }, element("bdi", {}, valueShown(name, place[name])), " ×"));
  fill(chosen, removable);
  const unchecked = place.show === "attention" && entries.filter(({ note }) =>
    note.check === "not checked here" && (!place.project || note.project === place.project)).length;
  say(
    (found.length < entries.length ? `${figure(found.length)} of ` : "") + counted(entries.length, "note") +
      (head.tags ? ` tagged ${head.tags.join(", ")}` : ""),
    unchecked && `${counted(unchecked, "source")} in other checkouts not checked`,
    head.warning,
  );
  const isNarrowed = words.length || removable.length;
  const nothing = { week: "Nothing was stored this week", attention: "Nothing needs attention" }[place.show];
  fill(list, !found.length && element("p", { className: "empty" }, isNarrowed ? "No match" : nothing ?? "No notes"));
  const top = Math.max(0, found.findIndex((note) => note.id === spot.top?.[0]));
  extend(found, words, 0, Math.max(top + (spot.below ?? 0), batchEnd(found, 0, AT_ONCE)));
}

function batchEnd(notes, from, most) {
  let room = CHARACTERS_AT_ONCE;
  const last = notes.slice(from, from + most).findIndex((note) => (room -= note.text?.length ?? 0) < 0);
  return from + (last < 0 ? most : last + 1);
}

/** Adds to the list and leaves the rest as it is, so nothing moves under the reader. */
function extend(found, words, from, to) {
  const cards = found.slice(from, to).map((note) => card(note, view, { words }));
  list.append(...cards);
  const onclick = (event) => {
    const { scrollTop } = scroller();
    event.target.remove();
    extend(found, words, to, batchEnd(found, to, MORE)).focus({ preventScroll: true });
    scroller().scrollTop = scrollTop;
    mark(list, words);
    save();
  };
  const left = found.length - to;
  if (left > 0) list.append(element("button", { id: "more", onclick }, `Show more (${figure(left)} left)`));
  return cards[0];
}

/** The notes that replaced this one, and those that it replaced, however many steps away. */
function versions(note) {
  const [later, earlier] = [new Map(), new Map()];
  const join = (map, from, to) => map.set(from, [...map.get(from) ?? [], to]);
  for (const old of byId.values()) {
    for (const [label, id] of old.links ?? []) {
      if (label !== "superseded by" || !byId.has(id)) continue;
      join(later, old, byId.get(id));
      join(earlier, byId.get(id), old);
    }
  }
  return [later, earlier].map((next) => {
    const found = new Set([note]);
    for (const one of found) next.get(one)?.forEach((other) => found.add(other));
    return [...found].slice(1);
  });
}

function drawNote(id) {
  const note = byId.get(id);
  say(head.warning);
  fill(chosen, link({}, { rel: "prev" }, "← Back"));
  if (!note) return drawAbsent(id);
  const [later, earlier] = versions(note);
  const sections = [["Later versions", later.reverse()], ["Earlier versions", earlier]]
    .map(([name, all]) => [name, all.slice(0, batchEnd(all, 0, AT_ONCE)), all.length]);
  // The versions on this page stand in order, so only the last needs a link, to the rest.
  const chain = new Set([note, ...sections.flatMap(([, shown]) => shown)].map((it) => it.id));
  const keeps = ([label, other]) => !(VERSION_LINKS.includes(label) && chain.has(other));
  const opened = card(note, view, { whole: true, keeps });
  opened.classList.add("opened");
  fill(list, opened, sections.map(([name, shown, total]) => total && [
    element("h2", {}, name, shown.length < total && ` (${shown.length} of ${figure(total)})`),
    shown.map((it) => card(it, view, { keeps })),
  ]));
}

/** A link may lead to another project. In a host, the view can ask for that note. */
function drawAbsent(id) {
  fill(list, !host.callsTools && element("p", { className: "empty" }, `${id} is not in this export`));
  if (!host.callsTools) return;
  host.call("memory_export", { for_view: { id } }).then(({ notes }) => {
    for (const note of notes) byId.set(note.id, note);
    if (place.note === id) arrive();
  }).catch(complain);
}

// Starting

function show(newHead, notes) {
  save();
  head = newHead;
  entries = catalogued(notes, Date.parse(head.generated_at) || Date.now());
  prepare(entries);
  byId = new Map(notes.map((note) => [note.id, note]));
  projects = [...new Set(notes.flatMap((note) => note.project ?? []))].sort();
  document.querySelector("#stamp").textContent = head.generated_at?.replace(/T(\d\d:\d\d).*/, " $1 UTC") ?? "";
  if (!list.isConnected) fill(main, filters, element("section", {}, element("div", { id: "bar" }, statusLine, chosen), list));
  arrive();
}

/** The reply that the model got has only headlines, so the view asks for the whole notes. */
async function showFromHost({ warning }, firstLines) {
  const { project_id, project_prefix } = host.input;
  const notes = [];
  try {
    let cursor;
    do {
      const reply = await host.call("memory_export", { for_view: { project_id, project_prefix, cursor } });
      const isFirst = !cursor;
      notes.push(...reply.notes);
      cursor = reply.next_cursor;
      if (isFirst || !cursor) show({ generated_at: reply.generated_at, warning: cursor ? "Reading more…" : warning }, notes);
    } while (cursor);
  } catch (error) {
    if (!firstLines) throw error;
    const whose = firstLines.next_cursor ? ", of the newest notes" : "";
    show({ warning: warning ?? `Only first lines are shown${whose}. ${error.message}` }, firstLines.notes);
  }
}

NARROW.onchange = () => (filters.open = !NARROW.matches);
addEventListener("scroll", saveSoon, { capture: true, passive: true });
addEventListener("focusin", saveSoon);

if (data) {
  const [first, ...notes] = data.split("\n").map((line) => JSON.parse(line));
  show(first, notes);
} else {
  host.connect(showFromHost).catch(complain);
}
