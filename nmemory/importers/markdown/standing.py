"""Reads the status of a decision record (accepted, withdrawn and so on) in many languages."""

import re
from typing import Literal

from nmemory.text.phrases import any_of, folded_line

Standing = Literal["accepted", "finished", "proposed", "deferred", "withdrawn"]

STATUS = "status, state, estado, statut, stato, статус, 状态, 狀態, ステータス, 状態, 상태"
_WORDS: dict[Standing, str] = {
    "withdrawn": """
        superseded, superceded, replaced, deprecated, obsolete, outdated, rejected, declined,
        withdrawn, abandoned, cancelled, canceled, dropped, reverted, retired, not accepted,
        won't do, wontfix, no longer *, substituid*, sustituid*, reemplazad*, obsolet*, rejeitad*,
        rechazad*, remplace*, rejete*, ersetzt, abgelehnt, veraltet, заменен*, отклонен*, устарел*,
        废弃, 弃用, 拒绝, 被取代, 已取代, 廃止, 却下, 非推奨, 置き換え, 폐기, 거부, 대체됨
    """,
    "deferred": """
        deferred, postponed, on hold, paused, parked, shelved, someday, later, future, icebox,
        out of scope, not planned, adiad*, pospuest*, отложен*, 暂缓, 搁置, 保留, 見送り, 보류
    """,
    "proposed": """
        proposed, proposal, draft, pending, in review, under review, propost*, propuest*, propose*,
        vorgeschlagen, предложен*, 提议, 草案, 提案, 제안
    """,
    "accepted": """
        accepted, approved, adopted, decided, agreed, active, current, final, amended, aceit*,
        aceptad*, aprovad*, aprobad*, accepte*, accettat*, akzeptiert, angenommen, принят*,
        接受, 采纳, 通过, 批准, 承認, 採用, 採択, 決定, 승인, 채택, 수락
    """,
    "finished": """
        complete, completed, done, finished, shipped, implemented, archive, archived, closed,
        concluid*, completad*, termine*, erledigt, abgeschlossen, завершен*, выполнен*,
        已完成, 已归档, 完了, 완료
    """,
}
# "Not done" and "50% complete" do not mean finished.
_UNQUALIFIED = r"(?<!not )(?<!yet )(?<!partially )(?<!partly )(?<![1-9]\d% )(?<![1-9]0% )(?<!未)"
_FIELD = r"^[\W\d]*+"
_STRUCK = re.compile(r"~~[^~]*+~~")


def standings(status: str) -> list[Standing]:
    """List the standings that a status text names, in its order. A template names them all."""
    text = folded_line(_STRUCK.sub("", status[:500]))
    matches = ((any_of(words, _UNQUALIFIED).search(text), name) for name, words in _WORDS.items())
    return [name for _, name in sorted((match.start(), name) for match, name in matches if match)]


def status_in(line: str) -> str | None:
    """Return the value of a line or table row such as `**Status:** accepted`, or None."""
    if not any_of(STATUS, _FIELD, r" ?[:|]").match(folded_line(line[:40])):
        return None
    return re.split(r"[:：]|(?<=[^\s|])\s*+\|", line, maxsplit=1)[-1].strip(" *_|")
