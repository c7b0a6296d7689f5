"""Finds the few words that may reverse a text, which no excerpt or cut may drop."""

import re

# "Rejected:", "**Forbidden**" or a sentence of one or two words, as in "Never again."
VERDICT = r"(?:^|(?<=[.!?*] ))(?:\*\*[^*\n]{1,30}\*\*:?|[A-Z][a-z]+(?: [a-z]+)?[:.!](?!\S))"
# Of a long text, only so many characters at each end are read.
_READ = 4_000


def verdicts(text: str) -> list[str]:
    """Return a text's verdicts, such as "Rejected.", in their order."""
    lines = f"{text[:_READ]}{text[_READ:][-_READ:]}".splitlines()
    return [verdict for line in lines for verdict in re.findall(VERDICT, line.lstrip("-+# "))]
