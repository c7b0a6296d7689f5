"""`export --tags` as Markdown: the whole text of each note on one subject."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from nmemory.context import Context
from nmemory.export.markdown_export import KINDS, Survey
from nmemory.records.definitions import Kind
from nmemory.records.fences import Fence
from nmemory.records.replies import Reply
from nmemory.render.escapes import code_block, markdown
from nmemory.render.note_view import NoteReader
from nmemory.store import listing
from nmemory.store.transaction import Transaction


def survey(tags: Sequence[str], context: Context, tx: Transaction, fence: Fence) -> Survey:
    """Current notes by project and kind, the newest first; then those that recall leaves out."""
    now, reader = context.clock(), NoteReader(context, tx)
    projects: dict[str, dict[Kind | None, list[int]]] = defaultdict(lambda: defaultdict(list))
    retired: list[int] = []
    total = 0
    for capsule in listing.loaded(tx, listing.newest_first(tx, fence, now=now, tags=tags)):
        group = retired if capsule.exclusion(now) else projects[capsule.project][capsule.kind]
        group.append(capsule.id)
        total += 1

    def entries(numbers: list[int]) -> Iterator[str]:
        return (_entry(reader.live(capsule)) for capsule in listing.loaded(tx, numbers))

    def lines() -> Iterator[str]:
        yield f"\nThe notes tagged {markdown(', '.join(tags))}."
        for project, kinds in sorted(projects.items()):
            yield f"\n## project {markdown(project)}"
            for kind in sorted(kinds, key=KINDS.index):
                yield f"\n### {kind or 'unclassified'}"
                yield from entries(kinds[kind])
        if retired:
            yield "\n## not current"
            yield from entries(retired)

    counters = {"capsules": total, "current": total - len(retired), "projects": len(projects)}
    return Survey(counters, lines())


def _entry(note: Reply) -> str:
    """A list item: a line of facts, and the text. A text of several lines is a code block."""
    text, states = note["text"].strip("\n"), [*note.get("excluded", ()), *note.get("flags", ())]
    facts = [
        f"**{note['id']}**",
        *(f"**{state.replace('_', ' ')}**" for state in states),
        *([f"project {markdown(note['project'])}"] if "excluded" in note else []),
        *([f"{note['scope']} scope"] if "scope" in note else []),
        f"{markdown(note['source'])} @ {markdown(note['anchor'])}",
        note["at"][:10],
        *([f"until {note['valid_to'][:10]}"] if "valid_to" in note else []),
        *(f"{label} {name}" for label, name, _ in note.get("links", ())),
    ]
    body = code_block(text) if "\n" in text else [f'"{markdown(text)}"']
    return "\n".join(["", f"- {' · '.join(facts)}", "", *(f"  {line}" for line in body)])
