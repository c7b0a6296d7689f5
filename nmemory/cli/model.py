"""`nmemory model`: shows, chooses or turns off the model with which recall goes by meaning."""

import os
from typing import TYPE_CHECKING

from nmemory.cli.options import Command
from nmemory.cli.output import write_lines
from nmemory.cli.vector_progress import index
from nmemory.context import Context
from nmemory.embedding import indexing
from nmemory.records.errors import invalid
from nmemory.store import model_vectors, search
from nmemory.system.folders import tilde_path
from nmemory.system.slash_paths import abspath

if TYPE_CHECKING:
    from nmemory.embedding.encoder import Encoder

_NO_MODEL = "No model is in use, so recall goes by words alone."
_HOW_TO_CHOOSE = "Run `./install.sh --model`, or `nmemory model use DIR`."


def run_model(command: Command) -> None:
    """Show the local model with which recall also goes by meaning. `use DIR` chooses the
    sentence-transformers model in DIR for this store, and gives every note a vector. `index`
    carries that on after an interruption. `off` goes back to words alone, and deletes the model's
    vectors. NMEMORY_MODEL names a folder for one process, whatever the store has chosen. Nothing is
    downloaded: `./install.sh --model` does that.

    $ nmemory model
    $ nmemory model use ~/.local/share/nmemory/models/all-MiniLM-L6-v2
    $ nmemory model off
    """
    command.add_argument("action", nargs="?", choices=["use", "index", "off"], help="what to do")
    command.option("folder", "DIR", "for use", nargs="?")
    options = command.parse()
    if (options.action == "use") != bool(options.folder):
        command.error("use takes a model's DIR, and nothing else does")
    encoder = _load_and_try(options.folder) if options.folder else None
    with command.open_store(create=bool(encoder)) as context:
        if encoder:
            with context.store.write() as tx:
                model_vectors.choose(tx, encoder.folder, encoder.fingerprint)
        elif options.action == "index" and not (encoder := indexing.encoder_for(context)):
            raise invalid(_NO_MODEL, _HOW_TO_CHOOSE)
        elif options.action == "off" and os.path.exists(context.store.path):
            with context.store.write() as tx:
                model_vectors.choose_none(tx)
        if encoder:
            index(context, encoder)
        write_lines(status(context))


def status(context: Context) -> str:
    """Return a line that names the model in use, and counts the notes that have its vectors."""
    encoder = indexing.encoder_for(context)
    if encoder is None:
        return f"{_NO_MODEL} {_HOW_TO_CHOOSE}"
    with context.store.read() as tx:
        total, waiting = search.live_count(tx), indexing.waiting(tx, encoder)
    line = tilde_path(encoder.folder)
    if context.variable(indexing.VARIABLE):
        line += f" (set by {indexing.VARIABLE})"
    line += f": {total - waiting:,} of {total:,} notes have a vector."
    return line + (" `nmemory model index` does the rest." if waiting else "")


def _load_and_try(given: str) -> "Encoder":
    """Load the model in a folder and encode one text, so that only a working model is chosen."""
    folder = abspath(os.path.expanduser(given))
    if any("\ud800" <= char <= "\udfff" for char in folder):
        raise invalid("The folder's path is not UTF-8.", "Rename it, or link to it.")
    encoder = indexing.load(folder)
    encoder.encode(["A first text."])
    return encoder
