// The search box: what its words match, and where they stand on the page.

const search = document.querySelector("#search");
const MOST_MARKS = 2000;

/** Without case or accents. A sigma folds alike at the end of a word and inside one. */
function fold(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("ς", "σ");
}

/** A pattern for each word, to try on folded text. A whole id matches no longer id. */
function patterns(typed = "") {
  return fold(typed).split(/\s+/).filter(Boolean).map((word) => {
    const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return new RegExp(/^(cap|out)-\d+$/.test(word) ? `${literal}(?!\\d)` : literal);
  });
}

function holdsAll(folded, words) {
  return words.every((word) => word.test(folded));
}

function holdsAny(text, words) {
  return words.some((word) => word.test(fold(text)));
}

/** Folding can change a text's length: for each folded character, the span that it came from. */
function origins(text) {
  const spans = [];
  let at = 0;
  for (const char of text) {
    const span = [at, (at += char.length)];
    for (let left = char < "\x80" ? 1 : fold(char).length; left; left--) spans.push(span);
  }
  return spans;
}

/** Highlights the words where they stand, and changes no element to do so. */
function mark(root, words) {
  if (!CSS.highlights) return;
  const marks = new Highlight();
  const any = new RegExp(words.map((word) => word.source).join("|"), "g");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node; words.length && marks.size < MOST_MARKS && (node = walker.nextNode()); ) {
    let spans;
    for (const { 0: word, index } of fold(node.data).matchAll(any)) {
      if (marks.size >= MOST_MARKS) break;
      spans ??= origins(node.data);
      const [startOffset, endOffset] = [spans[index][0], spans[index + word.length - 1][1]];
      marks.add(new StaticRange({ startContainer: node, startOffset, endContainer: node, endOffset }));
    }
  }
  CSS.highlights.set("found", marks);
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus({ preventScroll: true });
  search.select();
});
