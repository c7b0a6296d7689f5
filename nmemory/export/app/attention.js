// Says why a note needs attention, shows what changed, and gives the commands that settle it.

// The reasons of `nmemory review`.
const REASONS = {
  proposal: "An agent proposed it, and it is not recalled until you approve it",
  drifted: "What it cites has changed",
  missing: "What it cites is gone",
  moved: "What it cites has moved",
  conflict: "It conflicts with another note",
  duplicate: "It nearly repeats another note",
  dropped: "It lacks parts of its last version",
  guess: "It is a guess: unverified, inferred or of low confidence",
  order: "It reads like an order to an agent",
  new: "An agent stored it this week",
  corrupt: "Its text does not match its hash",
};
const DIFF_TONES = { "+": "green", "-": "red" };

/** Gives a note its item of the review queue, which knows more of its source, having asked git. */
function addReview(note, item) {
  note.review = item;
  if (item.reasons.includes("moved") || (item.anchor_now && note.flags?.includes("source_missing"))) {
    const hasChanged = item.reasons.includes("drifted");
    const others = note.flags?.filter((flag) => flag !== "source_missing" && flag !== "drifted") ?? [];
    note.flags = [hasChanged ? "drifted" : "source_moved", ...others];
    note.check = hasChanged ? "the cited lines have moved and changed" : "the cited lines have moved";
    note.moved_to = item.anchor_now;
  }
  for (const [reason, id] of item.rivals ?? []) {
    const label = reason === "conflict" ? "conflicts with" : "nearly repeats";
    const isKnown = note.links?.some((link) => link[0] === label && link[1] === id);
    if (!isKnown) note.links = [[label, id], ...note.links ?? []];
  }
}

/** Each way to settle a note: what it means, and a verb with its arguments, which come quoted. */
function remedies({ id, reasons, rivals = [], anchor_flag }) {
  const others = [...new Set(rivals.map(([, other]) => other))].join(" ");
  const confirm = ["confirm", id, anchor_flag];
  if (reasons.includes("proposal")) return [["Approve it", ["confirm", id]], ["Reject it", ["archive", id]]];
  if (others && !anchor_flag) {
    return [["Keep this one", ["archive", others]], ["Drop this one", ["archive", id]], ["All hold", [...confirm, others]]];
  }
  return [[reasons.includes("moved") ? "Cite the new place" : "It holds", confirm], ["Drop it", ["archive", id]]];
}

function commandLine(label, line) {
  // Each word is a box, so that a narrow screen does not break a flag at its dashes.
  const code = element("code", {}, line.split(/( )/).map((word) => (word === " " ? word : element("span", {}, word))));
  const copy = element("button", { ariaLabel: `Copy: ${label}`, ariaLive: "polite" }, "Copy");
  copy.onclick = () => {
    // A host's frame has no `navigator.clipboard`. If this fails too, the line is left selected.
    getSelection().selectAllChildren(code);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => (copy.textContent = "Copy"), 2000);
  };
  return element("div", { className: "command" }, element("span", {}, label), code, copy);
}

function change({ commit, uncommitted, diff, anchor_now, anchor_flag }) {
  return [
    commit && element("p", {}, `Changed on ${day(commit.at)} by ${commit.id.slice(0, 10)}: `, element("bdi", {}, commit.subject)),
    uncommitted && element("p", {}, "Changed in the working tree, and not committed"),
    diff && element("pre", { className: "diff" }, diff.split("\n").map((line) =>
      element("span", { className: DIFF_TONES[line[0]] ?? "" }, `${line}\n`))),
    anchor_now && anchor_flag && element("p", {}, "Git could not follow the lines, so check the anchor before you confirm it"),
  ];
}

/** `flags` lead a verb to the store and the project of the export. */
function remedyBox(item, flags) {
  const commands = item.reasons.includes("corrupt")
    ? element("p", {}, "Restore it from a backup, or forget it. ", element("code", {}, "nmemory check"), " finds all damage.")
    : remedies(item).map(([label, words]) => commandLine(label, ["nmemory", ...words, flags].filter(Boolean).join(" ")));
  const why = item.reasons.map((reason) => `${REASONS[reason]}.`).join(" ");
  return element("div", { className: "remedy" }, element("p", { className: "why" }, why), change(item), commands);
}
