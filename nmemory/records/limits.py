"""Defines the size limits on input, the page sizes of replies, and the timings of writes."""

from typing import NamedTuple

from nmemory.records.errors import NMemoryError


class Limit(NamedTuple):
    """The largest size allowed for some input, with the advice to give when it is exceeded."""

    most: int
    unit: str
    hint: str

    def check(self, what: str, size: int) -> None:
        """Raise `limit_exceeded`, naming `what`, if a size is past this limit."""
        if size > self.most:
            message = f"{what} has {size:,} {self.unit}; the limit is {self.most:,}."
            raise NMemoryError("limit_exceeded", message, self.hint)


TEXT = Limit(1 << 20, "bytes", "Split it into smaller notes, or store a summary with an anchor.")
NAME = Limit(1_000, "characters", "Use a shorter name.")
ANCHOR = Limit(20, "lines", "An anchor points at the evidence, as in src/app.py:12-30.")
CITED = Limit(1_000, "turns", "Cite the turns that say it, as in sess-3:4-6.")
HOPS = Limit(20, "hops", "Traverse again from the furthest capsule reached.")
TAGS = Limit(256, "tags", "Keep the tags that you will filter by.")
WORDINGS = Limit(8, "wordings", "Keep the few that someone is likeliest to ask.")
WORDING = Limit(300, "characters", "Give one short question or task in each.")
TRIGGERS = Limit(8, "texts", "Keep the commands and errors that matter most.")
TRIGGER = Limit(200, "characters", "Give only the telling words, as in `npm install`.")
PLACES = Limit(8, "anchors", "Tie only the places that must agree, or store several notes.")
PLACE = Limit(300, "characters", ANCHOR.hint)
GLOBS = Limit(256, "globs", "Name the folders, as in src/api/**.")
BATCH = Limit(10_000, "items", "Send several batches, or use `nmemory import --format jsonl`.")
MESSAGE = Limit(32 << 20, "bytes", "Send several smaller calls.")
TERMS = Limit(256, "terms", "Keep the most telling terms, or ask a `question`.")
QUESTION = Limit(20_000, "characters", "Ask the question alone, without its background.")
VECTOR = Limit(8_192, "dimensions", "Use a smaller embedding.")
MARKDOWN = Limit(4 << 20, "bytes", "Split it into several files, and import their folder.")
MARKDOWN_LINES = Limit(100_000, "lines", MARKDOWN.hint)
EXPORT = Limit(256 << 20, "bytes", "Turn it into ingest items, and import those as jsonl.")
DOCUMENT = Limit(8_000_000, "characters", "Name a project, or run `nmemory export > memory.md`.")
SHARED_FILE = Limit(16_384, "bytes", "Shorten it, or split it into several notes.")
SHARED_FILES = Limit(2_000, "notes", "Delete those that no longer matter.")
BLOCKS = Limit(10_000, "blocks", "Import it from the shell, with `nmemory import PATH`.")

# A list stops before its reply reaches this many bytes, unless the caller sets `limit`.
PAGE_BYTES = 9_500
# The same for a capsule's history, which is mostly wanted whole.
HISTORY_BYTES = 25_000
# A list inside a reply, such as a capsule's edges, stops at this many and says how many are left.
LISTED = 100
# How long a write waits for another writer before it reports that nothing was saved.
PATIENCE_SECONDS = 5.0
# A shell verb's long write commits after working this long; the commit can take as long again.
STEP_SECONDS = 0.5
# It then leaves the lock free for this long: more than a waiting writer sleeps between two tries.
PAUSE_SECONDS = 0.05
