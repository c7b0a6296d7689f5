// The document: a list of notes to search and filter, and a page for each note.

const AT_ONCE = 30;
const MORE = 100;
// Long notes come fewer at a time, so that a key in the search box is never slow.
const CHARACTERS_AT_ONCE = 100_000;
const MOST_TAGS = 15;
const MOST_FILES = 8;
const HEADINGS = { project: "Projects", state: "States", kind: "Kinds", file: "Files", tag: "Tags" };
const NO_FILTERS = { show: "", project: "", state: "", kind: "", file: "", tag: "" };
const EMPTY_VIEWS = {
  week: "Nothing was stored this week",
  attention: "Nothing needs attention",
  given: "No note was given to an agent this week",
};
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
let files = new FileIndex();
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

/** A link to all the notes on an anchor's file, if it has any. */
function fileLink(anchor, properties, ...children) {
  const file = files.pathIn(anchor);
  return file && link({ ...NO_FILTERS, q: "", file }, properties, children);
}

const view = { link, fileLink, find: (id) => byId.get(id), absent: data && "not in this export" };

// A card opens by a click anywhere, but for its controls and a click that ends a selection.
list.onclick = ({ target }) => {
  const isOther = target.closest("a, button, .opened, .remedy, .meanings") || !getSelection().isCollapsed;
  if (!isOther) openCard(target.closest(".note"));
};

list.onkeydown = ({ key, target }) => {
  if (key === "Enter" && target.matches(".note")) openCard(target);
};

function openCard(card) {
  const id = card?.querySelector(".id");
  // Back then returns to this card.
  id?.focus({ preventScroll: true });
  id?.click();
}

/** The filters follow the notes in the order of tabs, so the keyboard gets a short way to them. */
function skipToFilters() {
  const onclick = () => {
    filters.open = true;
    filters.querySelector("a")?.focus();
  };
  return element("button", { id: "skip", onclick }, "Skip to the filters");
}

// Drawing

function draw(spot) {
  const terms = query(place.q, files);
  const words = terms.map((term) => term.pattern);
  const { found, counts, onAnyFile, unfiltered } = filtered(entries, place, terms, files);
  counts.file = fileCounts(onAnyFile, files, MOST_FILES, place.file);
  document.body.classList.toggle("one-note", Boolean(place.note));
  document.title = ["nMEMORY", place.note || place.q?.trim() || place.project].filter(Boolean).join(" · ");
  drawChoices(counts);
  if (place.note) {
    drawNote(place.note);
  } else {
    drawBar(found, terms, unfiltered);
    drawList(found, words, spot);
  }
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
  const hasData = { attention: head.review, given: head.given };
  const shownViews = Object.entries(VIEWS).filter(([value]) => !(value in hasData) || hasData[value]);
  fill(views, shownViews.map(([value, label]) => choice("show", value, label)));
  fill(filters, element("summary", {}, "Projects, states, kinds, files and tags"),
    Object.entries(HEADINGS).map(([name, heading]) => {
      const choices = offered(name).map((value) => choice(name, value, valueShown(name, value)));
      return choices.length && [element("h2", {}, heading), element("nav", { ariaLabel: heading }, choices)];
    }));
}

/** Draws how many notes were found, the filters in force, and where a search has more. */
function drawBar(found, terms, unfiltered) {
  const removable = Object.keys(HEADINGS).filter((name) => place[name]).map((name) =>
    link({ [name]: "" }, { title: "Remove this filter" }, element("bdi", {}, valueShown(name, place[name])), " ×"));
  const outside = terms.length && unfiltered - found.length;
  const file = terms.length === 1 && terms[0].path;
  fill(chosen, removable,
    outside && link(NO_FILTERS, {}, `${figure(outside)} more without the filter`),
    file && link({ file, q: "" }, {}, "Only the notes on ", element("bdi", {}, file)));
  const unchecked = place.show === "attention" && entries.filter(({ note }) =>
    note.check === "not checked here" && (!place.project || note.project === place.project)).length;
  say(
    (found.length < entries.length ? `${figure(found.length)} of ` : "") + counted(entries.length, "note") +
      (head.tags ? ` tagged ${head.tags.join(", ")}` : ""),
    unchecked && `${counted(unchecked, "source")} in other checkouts not checked`,
    head.warning,
  );
}

/** Makes a paragraph of one of the program's messages, which has its commands between backticks. */
function notice(message) {
  const parts = message?.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
  return message && element("p", { className: "notice" }, parts);
}

function drawList(found, words, spot = {}) {
  const isNarrowed = words.length || Object.keys(HEADINGS).some((name) => place[name]);
  const isAttention = place.show === "attention";
  fill(list,
    notice(head.team_notice),
    isAttention && notice(head.to_mend),
    isAttention && found.length && notice("Run a command in the checkout that this page came from, or go through them all there with `nmemory review`."),
    place.show === "given" && head.given?.length && givenChart(head.given, exportedAt()),
    !found.length && element("p", { className: "empty" }, isNarrowed ? "No match" : EMPTY_VIEWS[place.show] ?? "No notes"));
  const top = Math.max(0, found.findIndex((note) => note.id === spot.top?.[0]));
  extend(found, words, 0, Math.max(top + (spot.below ?? 0), batchEnd(found, 0, AT_ONCE)));
}

/** Makes a note's card, with what the place that shows it has to add. */
function placedCard(note, options) {
  const made = card(note, view, options);
  if (note.given && (options.whole || place.show === "given")) {
    made.querySelector(".origin").prepend(element("b", { className: "times" }, `given ${counted(note.given, "time")} this week`));
  }
  if (note.review && (options.whole || place.show === "attention")) made.append(remedyBox(note.review, head.flags));
  return made;
}

function batchEnd(notes, from, most) {
  let room = CHARACTERS_AT_ONCE;
  const last = notes.slice(from, from + most).findIndex((note) => (room -= note.text?.length ?? 0) < 0);
  return from + (last < 0 ? most : last + 1);
}

/** Adds to the list and leaves the rest as it is, so nothing moves under the reader. */
function extend(found, words, from, to) {
  const cards = found.slice(from, to).map((note) => placedCard(note, { words }));
  list.append(...cards);
  foldTall(cards, words);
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
  const chain = new Set([note, ...sections.flatMap(([, shown]) => shown)].map((version) => version.id));
  const keeps = ([label, other]) => !(VERSION_LINKS.includes(label) && chain.has(other));
  const opened = placedCard(note, { whole: true, keeps });
  opened.classList.add("opened");
  fill(list, opened, sections.map(([name, shown, total]) => total && [
    element("h2", {}, name, shown.length < total && ` (${shown.length} of ${figure(total)})`),
    shown.map((version) => card(version, view, { keeps })),
  ]));
  foldTall([...list.querySelectorAll(".note:not(.opened)")], []);
}

/** A link may lead to another project. In a host, the view can ask for that note. */
function drawAbsent(id) {
  fill(list, !host.callsTools && element("p", { className: "empty" }, `${id} is not in this export`));
  if (!host.callsTools) return;
  host.call("memory_export", { for_view: { id } }, complain).then(({ notes }) => {
    for (const note of notes) byId.set(note.id, note);
    if (place.note === id) arrive();
  }).catch(complain);
}

// Starting

function exportedAt() {
  return Date.parse(head.generated_at) || Date.now();
}

/** Gives each note what the head of the data says of it. */
function annotate(notes) {
  for (const [number, state] of head.work ?? []) {
    const note = byId.get(`cap-${number}`);
    if (note && !note.excluded && state !== "done") note.flags = [state, ...note.flags ?? []];
  }
  head.review?.forEach((item, at) => byId.has(item.id) && addReview(byId.get(item.id), { ...item, place: at }));
  const times = timesGiven(head.given ?? []);
  for (const note of notes) {
    // The queue has only current notes, and a damaged one is not.
    if (note.excluded?.includes("corrupt")) note.review = { reasons: ["corrupt"], place: -1 };
    note.given = times.get(note.id);
    note.file = !note.excluded && files.pathIn(note.anchor);
  }
}

function show(newHead, notes) {
  save();
  head = newHead;
  byId = new Map(notes.map((note) => [note.id, note]));
  files = new FileIndex(head.files, byId);
  annotate(notes);
  entries = catalogued(notes, exportedAt());
  prepare(entries);
  projects = [...new Set(notes.flatMap((note) => note.project ?? []))].sort();
  document.querySelector("#stamp").textContent = head.generated_at?.replace(/T(\d\d:\d\d).*/, " $1 UTC") ?? "";
  if (!list.isConnected) {
    fill(main, element("section", {}, element("div", { id: "bar" }, statusLine, chosen, skipToFilters()), list), filters);
  }
  arrive();
}

/** The model's reply has only headlines. Whole notes come beside it, and the view asks for the rest. */
async function showFromHost(result, firstPage) {
  const { project_id, project_prefix, include_local_only } = host.input;
  const notes = [];
  const failed = (error) => {
    const warning = notes.length ? `Only ${counted(notes.length, "note")} could be read. ${error.message}` : error.message;
    if (notes.length) show({ warning }, notes);
    complain(new Error(warning), () => showFromHost(result, firstPage));
  };
  const fetchPage = (cursor) => {
    const for_view = { project_id, project_prefix, include_local_only, cursor };
    return host.call("memory_export", { for_view }, failed);
  };
  try {
    // Some hosts do not pass on the data that comes with a result.
    let reply = structuredClone(firstPage) ?? await fetchPage();
    notes.push(...reply.notes);
    if (reply.next_cursor) show({ warning: "Reading more…" }, notes);
    while (reply.next_cursor) {
      reply = await fetchPage(reply.next_cursor);
      notes.push(...reply.notes);
    }
    show(reply, notes);
  } catch (error) {
    failed(error);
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
