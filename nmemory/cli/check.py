"""`nmemory check`."""

import os

from nmemory.cli.options import Parser, opened
from nmemory.cli.output import emit, warn
from nmemory.lifecycle.check import CheckRequest, check
from nmemory.model.errors import NMemoryError
from nmemory.model.findings import REPAIR
from nmemory.store.audit.repair import repair

_EXAMPLES = """
nmemory check
nmemory check --repair
nmemory check --expect-head "$(cat head-from-last-week)"
"""


def run(argv: list[str]) -> int:
    parser = Parser("check", "Audit the store. Damage exits 1; gaps do not.", _EXAMPLES)
    parser.switch("--repair", "rebuild the index and other derived tables if they are damaged")
    parser.option("--expect-head", "H", "a journal head from an earlier check, to notice a cut")
    options = parser.parse_args(argv)
    request = CheckRequest(expect_head=options.expect_head and options.expect_head.strip())
    with opened(options.db, mode="visit") as context:
        if not os.path.exists(context.store.path):
            raise NMemoryError("no_store", f"{context.store.path} does not exist.", "Check --db.")
        reply = check(context, request)
        mendable = {found["code"] for found in reply["damage"] if found["remedy"] == REPAIR}
        if options.repair and mendable:
            repair(context.store, torn="derived_pages" in mendable)
            reply = check(context, request)
            reply["repaired"] = sorted(mendable - {found["code"] for found in reply["damage"]})
    emit(reply)
    for found in reply["damage"]:
        warn(f"{found['message']} {found['remedy']} [{found['code']}]")
    return 0 if reply["ok"] else 1
