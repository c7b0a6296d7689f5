// Shows one note, as page_notes.py gives it.

const LINKS_IN_A_LIST = 4;
// More than the three lines that a list gives a linked text.
const LINKED_CHARACTERS = 1000;
// Each state that has a badge: its colour, and what it means.
const STATES = {
  proposed: ["amber", "Not recalled until you approve it"],
  drifted: ["amber", "The lines that it cites have changed"],
  source_missing: ["amber", "The file that it cites is gone"],
  source_moved: ["amber", "The lines that it cites are now elsewhere"],
  conflicting: ["amber", "Another current note says otherwise"],
  reads_like_an_order: ["red", "Its text reads like an order to an agent"],
  corrupt: ["red", "Its text does not match its hash"],
  quarantined: ["red", "Not recalled"],
  falsified: ["red", "Shown to be wrong, and not recalled"],
  corrected: ["blue", "Still recalled, with a pointer to its correction"],
  done: ["green", "A current note says that this work is done"],
  confirmed: ["green", "You have vouched for it"],
  pinned: ["blue", "First in its section at the start of a session"],
  superseded: ["", "Replaced by a newer note, and not recalled"],
  local_only: ["", "Never leaves this store by sync or merge"],
  ready: ["green", "Open work that nothing blocks"],
  blocked: ["amber", "Waits for a note that is not done"],
  unresolved: ["blue", "No task itself, but work waits until it is marked done"],
  shared: ["blue", "Your team's note, read from a file in the repository"],
  archived: ["", "Kept, but not recalled"],
  expired: ["", "Its time is over, so it is not recalled"],
  not_yet_valid: ["", "Not recalled before its time begins"],
  forgotten: ["", "Its text is erased"],
  handoff: ["", "What a session left for the next one"],
  imported: ["", "Read from another program's file"],
  tainted: ["", "Marked as text that may hold orders"],
};
const LINKED_FLAGS = ["done", "reads_like_an_order"];
const LINK_TONES = { "conflicts with": "amber", "nearly repeats": "amber", "falsified by": "red", "corrected by": "blue" };

function statesOf(note) {
  return [...note.excluded ?? [], ...note.flags ?? []];
}

function isRetired(note) {
  return note.excluded?.some((state) => state !== "proposed");
}

function day(time) {
  return time?.slice(0, 10);
}

/** The words that stand for a note. Its card shows them and a search reads them, so they agree. */
function wordsOf(note) {
  const origin = (source, anchor) => [source, anchor].filter(Boolean).join(" @ ");
  const details = {
    "Topic": [note.topic],
    "Applies to": note.applies_to,
    "Comes at": note.when,
    "Also asked as": note.asked_as,
    "Evidence": [note.evidence_state],
    "To prove it": [note.proof_hint],
    "Stale if": [note.stale_if],
    "Confidence": [note.confidence],
    "Stored by": [!note.shared_in && note.by],
    "On branch": [note.branch],
    "Earlier sources": note.earlier?.map(([at, by, source, anchor]) =>
      [day(at), origin(source, anchor), by].filter(Boolean).join(" · ")),
  };
  return {
    text: note.text ?? `Its text was ${note.mode}. Reason: ${note.reason ?? "none given"}`,
    kind: note.kind && spaced(note.kind),
    project: note.project,
    scope: note.scope && `${note.scope} scope`,
    badges: statesOf(note).map(spaced),
    date: day(note.at),
    source: origin(note.source, note.anchor),
    tied: (note.also_at ?? []).map(([anchor, hasChanged]) => `also at ${anchor}${hasChanged ? " (changed)" : ""}`),
    shared: note.shared_in && `shared ${note.shared_by ? `by ${note.shared_by} ` : ""}in ${note.shared_in}`,
    check: note.check && note.check + (note.moved_to ? `, now at ${note.moved_to}` : ""),
    authority: note.authority,
    validity: [note.valid_from && `from ${day(note.valid_from)}`, note.valid_to && `until ${day(note.valid_to)}`],
    tags: (note.tags ?? []).map((tag) => `#${tag}`),
    details: Object.entries(details)
      .map(([name, values = []]) => [name, values.filter(Boolean)])
      .filter(([, values]) => values.length),
  };
}

/** All that a search reads. The text behind a link is found under its own note. */
function searchable(note) {
  const { details, ...shown } = wordsOf(note);
  const all = [note.id, Object.values(shown), details.map(([, values]) => values), note.links];
  return fold(all.flat(Infinity).filter(Boolean).join("\n"));
}

function badge(state) {
  const [tone = "", title = ""] = STATES[state] ?? [];
  return element("span", { className: `badge ${tone}`, title }, spaced(state));
}

/** Makes a badge that says what it means when it is pressed, since a phone has no hover. */
function badgeButton(state, meanings) {
  const [tone = "", title = ""] = STATES[state] ?? [];
  const meaning = element("p", { className: tone }, element("b", {}, spaced(state)), ` ${title}.`);
  const button = element("button", { className: `badge ${tone}`, title, ariaExpanded: "false" }, spaced(state));
  button.onclick = () => {
    if (meaning.isConnected) meaning.remove();
    else meanings.append(meaning);
    button.ariaExpanded = String(meaning.isConnected);
  };
  return button;
}

/**
 * `view.link(to, properties, ...children)` leads to a note or a filter. `view.find(id)` gives a
 * note if the view has it, and `view.absent` is said if not. `view.fileLink` leads from an anchor
 * to the notes on its file. Unless `whole`, the card has only its first links, and the links and
 * details that `words` match.
 */
function card(note, view, { whole = false, words = [], keeps = () => true } = {}) {
  const shown = wordsOf(note);
  const plain = (text) => text && element("bdi", {}, text);
  const place = (anchor, text, className = "") =>
    view.fileLink?.(anchor, { className: `file ${className}`, key: text }, plain(text)) ?? element("bdi", { className }, text);
  const isAmiss = note.flags?.some((flag) => ["drifted", "source_missing", "source_moved"].includes(flag));
  const details = shown.details.filter(([, values]) => whole || holdsAny(values.join("\n"), words));
  const links = (note.links ?? []).filter(keeps);
  const meanings = element("div", { className: "meanings", ariaLive: "polite" });
  const text = noteText(shown.text, note.markdown);
  return element("article", { id: note.id, className: isRetired(note) ? "note retired" : "note", tabIndex: -1 },
    element("header", {},
      view.link({ note: note.id }, { className: "id" }, note.id),
      plain(shown.kind), plain(shown.scope), statesOf(note).map((state) => badgeButton(state, meanings)),
      note.at && element("time", { dateTime: note.at, title: note.at }, shown.date)),
    meanings,
    text,
    element("div", { className: "origin" },
      note.project && view.link({ project: note.project }, { tabIndex: -1 }, plain(note.project)),
      plain(shown.shared),
      shown.source && place(note.anchor, shown.source),
      note.also_at?.map(([anchor, hasChanged], at) => place(anchor, shown.tied[at], hasChanged ? "check amber" : "")),
      shown.check && element("bdi", { className: isAmiss ? "check amber" : "check" }, shown.check),
      plain(shown.authority), plain(shown.validity.filter(Boolean).join(" ")),
      note.tags?.map((tag, at) => view.link({ tag }, { className: "tag" }, plain(shown.tags[at])))),
    links.length && linkList(note, links, view, whole, words),
    details.length && element("dl", {}, details.map(([name, values]) =>
      [element("dt", {}, name), values.map((value) => element("dd", {}, plain(value)))])),
    whole && text.textContent !== shown.text &&
      element("details", { className: "stored" }, element("summary", {}, "The text as it is stored"), element("pre", {}, shown.text)));
}

function linkList(note, links, view, whole, words) {
  const hits = new Set(links.filter((link) => holdsAny(link.join(" "), words)).slice(0, LINKS_IN_A_LIST));
  const shown = links.filter((link, place) => whole || place < LINKS_IN_A_LIST || hits.has(link));
  const rest = links.length - shown.length;
  return element("ul", { className: whole ? "links" : "links brief" },
    shown.map(([label, id, outcome]) => {
      const other = view.find(id);
      // What bears on how to take the linked text, unless the link itself says it.
      const states = [...other?.excluded ?? [], ...other?.flags?.filter((flag) => LINKED_FLAGS.includes(flag)) ?? []]
        .filter((state) => state !== "superseded" || label !== "supersedes");
      const parts = [
        element("span", { className: "label" }, label), " ", element("span", { className: "id" }, id), " ",
        states.map((state) => [badge(state), " "]), element("bdi", {}, outcome ?? (whole ? other?.text : other?.text?.slice(0, LINKED_CHARACTERS))),
        !outcome && !other && view.absent && element("i", {}, view.absent),
      ];
      return element("li", { className: LINK_TONES[label] ?? "" },
        outcome ? element("span", {}, parts) : view.link({ note: id }, { key: `${label} ${id}` }, parts));
    }),
    rest && element("li", {}, view.link({ note: note.id }, { key: "more", className: "label" }, counted(rest, "more link"))));
}
