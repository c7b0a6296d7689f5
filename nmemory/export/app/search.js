// The search box: what its words match, and where they stand on the page.

const search = document.querySelector("#search");
const MOST_MARKS = 2000;

// Accents, the vowel marks of Hebrew and Arabic, and Arabic's stretching stroke.
const MARKS = /(?=\p{Mn})[\u0300-\u036f\u0591-\u06ed]|\u0640/gu;
// Letters that people type for one another.
const ALIKE = { "ς": "σ", "ß": "ss", "ı": "i", "ł": "l", "ø": "o", "ٱ": "ا", "’": "'" };
const ANY_ALIKE = new RegExp(`[${Object.keys(ALIKE).join("")}]`, "g");
const PHRASE_OR_WORD = /["“„«]([^"“”»]*)["“”»]?|[^\s,;،؛，、]+/g;
// A sentence's punctuation around a word. That of `.env`, `--force`, `#tag` and `c++` is part of it.
const AROUND_A_WORD = /^[('‘`[¿¡]+|[)'’`\]"”»:.!?؟。！？]+$/g;

/** Gives a text without case or marks, as it is compared. */
function fold(text) {
  return text.normalize("NFKD").replace(MARKS, "").toLowerCase().replace(ANY_ALIKE, (letter) => ALIKE[letter]);
}

/** Splits what was typed into words, and phrases that stood in quotes. */
function searchTerms(typed = "") {
  return [...typed.matchAll(PHRASE_OR_WORD)]
    .map(([word, phrase]) => phrase?.trim() ?? (word.replace(AROUND_A_WORD, "") || word))
    .filter(fold);
}

/** Makes a term's pattern for folded text. An id or a file's name matches no longer one. */
function patternFor(term, isWholeName = false) {
  const word = fold(term);
  // Markdown's marks may stand between the words of a phrase.
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "[\\s*`]+");
  if (/^(cap|out)-\d+$/.test(word)) return new RegExp(`${literal}(?!\\d)`);
  if (/^\w\S*\.[a-z]/.test(word)) return new RegExp(`(?<![\\w-])${literal}${isWholeName ? "(?!\\w)" : ""}`);
  return new RegExp(literal);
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

/** Yields the range of each place under `root` that one of these patterns matches. */
function* matchesIn(root, words) {
  const any = new RegExp(words.map((word) => word.source).join("|"), "g");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node; words.length && (node = walker.nextNode()); ) {
    let spans;
    for (const { 0: word, index } of fold(node.data).matchAll(any)) {
      spans ??= origins(node.data);
      const [startOffset, endOffset] = [spans[index][0], spans[index + word.length - 1][1]];
      yield new StaticRange({ startContainer: node, startOffset, endContainer: node, endOffset });
    }
  }
}

/** Highlights the words where they stand, and changes no element to do so. */
function mark(root, words) {
  if (!CSS.highlights) return;
  const marks = new Highlight();
  for (const range of matchesIn(root, words)) {
    if (marks.add(range).size >= MOST_MARKS) break;
  }
  CSS.highlights.set("found", marks);
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus({ preventScroll: true });
  search.select();
});
