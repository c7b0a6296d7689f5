"""Opens what a recall reads: the user's store, the team's shared notes and `--also` stores."""

from collections.abc import Callable, Container, Iterator, Set
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import NamedTuple

from nmemory.context import Context
from nmemory.records.errors import NMemoryError
from nmemory.store import listing, other_stores, search
from nmemory.store.connection import translated
from nmemory.store.search import Filter
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.workspace.drift import Checkout, OtherStoreCheckout
from nmemory.workspace.evidence import Evidence


class OtherStoreError(Exception):
    """Raised when an `--also` store cannot be read, so that recall can go on without it."""

    def __init__(self, path: str, error: NMemoryError) -> None:
        self.path, self.error = path, error


class Source(NamedTuple):
    """One store or index of shared notes to search, with the checkout for checking its anchors."""

    tx: Transaction
    checkout: Checkout
    # What its ids are shown with. Sources with the same prefix are judged and ranked as one store.
    prefix: str = ""
    # The store that its results name. It is None unless several stores are read.
    path: str | None = None
    # It is the index of the team's shared notes, which has no vectors.
    is_shared: bool = False
    # Adds to a note's conflicts those with the other source of the same prefix.
    add_conflicts: Callable[[Evidence], Evidence] | None = None
    # The notes that this call must not offer: see `Context.withheld`.
    withheld: frozenset[int] = frozenset()

    def reading(self) -> AbstractContextManager[None]:
        """Return a context in which an `--also` store's failure becomes `OtherStoreError`."""
        return _blamed_on(self.path) if self.prefix and self.path else nullcontext()

    def unverified(self, numbers: Set[int]) -> Set[int]:
        """Return those of these notes whose cited lines are not known to be unchanged."""
        checkable = listing.loaded(self.tx, search.fingerprinted(self.tx, numbers))
        check = self.checkout.check
        return numbers - {note.id for note in checkable if check(note).drift == "unchanged"}

    def named(self, evidence: Evidence) -> Evidence:
        """Mark a note found in another store with that store's path, and prefix its ids."""
        return evidence.in_store(self.path, self.prefix) if self.path else evidence


@contextmanager
def open_sources(
    context: Context, within: Filter, skipped: Container[str]
) -> Iterator[tuple[list[Source], str | None]]:
    """Yield the open stores to search, the user's first, and a notice of withheld shared notes."""
    with ExitStack() as stack:
        team = stack.enter_context(serving.reading(context, within.fence))
        tx = stack.enter_context(context.read(within.fence))
        path = context.store.path if context.also else None
        own = Source(tx, Checkout(context.roots, tx), path=path, withheld=context.withheld)
        sources = [own]
        if notes := team.notes:
            own = own._replace(add_conflicts=partial(notes.compared, own=tx, now=within.now))
            sources = [own, own._replace(tx=notes.tx, checkout=notes.checkout, is_shared=True)]
        sources += [_open_other(stack, context, p) for p in context.also if p not in skipped]
        yield sources, team.notice


def _open_other(stack: ExitStack, context: Context, path: str) -> Source:
    # It has a stack of its own, so that another source's failure is never taken for this store's.
    opened = ExitStack()
    with _blamed_on(path):
        tx = opened.enter_context(other_stores.reading(path))
    stack.callback(_blamed_on(path)(opened.close))
    return Source(tx, OtherStoreCheckout(context.roots, tx), other_stores.prefix(path), path)


@contextmanager
def _blamed_on(path: str) -> Iterator[None]:
    try:
        with translated(path):
            yield
    except NMemoryError as error:
        raise OtherStoreError(path, error) from error
