// Shows a note's text: as Markdown where it has any, and in a list folded to a few lines.

// The elements that are made as the tree names them. Any other tag gives only its children.
const PLAIN_TAGS = ["p", "ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td", "strong", "em"];
// A text is folded if it is taller than this many pixels, to the height that note.css gives.
const TALLEST_UNFOLDED = 340;

/** Makes the elements for one node of the tree that note_markdown.py gives. */
function markdownNode(node) {
  if (typeof node === "string") return node;
  const [type, tag, info, parts] = node;
  const children = parts.map(markdownNode);
  if (type === "fence" || type === "code_block") {
    return element("pre", {}, info && element("small", {}, info), element("code", {}, children));
  }
  if (type === "code_inline") return element("code", {}, children);
  if (type === "heading") return element("p", { className: "heading" }, children);
  if (type === "list_item" && info) return element("li", { value: Number(info) }, children);
  if (type === "table") return element("div", { className: "table" }, element("table", {}, children));
  if (type.endsWith("_list")) return element(tag, { dir: "auto" }, children);
  return PLAIN_TAGS.includes(tag) ? element(tag, {}, children) : children;
}

/** Says whether a tree has all of a text's words. Markdown drops a table's surplus cells. */
function losesNothing(tree, text) {
  const contents = (node) => (typeof node === "string" ? node : [node[2], node[3].map(contents)]);
  const letters = (written) => written.replace(/[^\p{L}\p{N}]+/gu, "");
  return letters(tree.map(contents).flat(Infinity).join("")) === letters(text);
}

function noteText(text, tree) {
  if (!tree || !losesNothing(tree, text)) return element("div", { className: "text" }, element("p", {}, text));
  return element("div", { className: "text" }, tree.map(markdownNode));
}

/** Folds the tall texts of these cards, which must be on the page already. */
function foldTall(cards, words) {
  const texts = cards.map((card) => card.querySelector(".text"));
  for (const text of texts.filter((text) => text.offsetHeight > TALLEST_UNFOLDED)) {
    const toggle = element("button", { className: "unfold" });
    const setFolded = (isFolded) => {
      text.classList.toggle("folded", isFolded);
      toggle.textContent = isFolded ? "Show the whole note" : "Fold the note";
      toggle.ariaExpanded = String(!isFolded);
      if (isFolded) scrollToMatch(text, words);
    };
    toggle.onclick = () => {
      setFolded(!text.classList.contains("folded"));
      if (text.classList.contains("folded")) toggle.scrollIntoView({ block: "nearest" });
    };
    text.after(toggle);
    setFolded(true);
  }
}

/** Scrolls a folded text to the word that it has last, since a common word comes early anywhere. */
function scrollToMatch(text, words) {
  const firsts = words.map((word) => matchesIn(text, [word]).next().value).filter(Boolean);
  const bottoms = firsts.map((match) => {
    const range = new Range();
    range.setStart(match.startContainer, match.startOffset);
    range.setEnd(match.endContainer, match.endOffset);
    return range.getBoundingClientRect().bottom;
  });
  const below = Math.max(...bottoms) - text.getBoundingClientRect().top;
  if (below > text.clientHeight * 0.7) text.scrollTop += below - text.clientHeight / 2;
  text.classList.toggle("cut-above", text.scrollTop > 0);
  text.classList.toggle("cut-below", text.scrollTop + text.clientHeight < text.scrollHeight - 1);
}
