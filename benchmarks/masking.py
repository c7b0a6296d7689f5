"""Measures masking and the taint scan: secrets caught, and ordinary text changed.

python -m benchmarks.masking [--each 100] [--show] [--baseline CHECKOUT] [FOLDER...]

A folder holds packages, as site-packages or node_modules does. The default is this Python's own.
"""

import argparse
import json
import subprocess
import sys
import sysconfig
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpus, secret_settings
from nmemory.safety.secrets.masking import MARKER, mask
from nmemory.safety.taint import scan

ROOT = Path(__file__).parents[1]
# Run in a checkout, it prints the least CPU time that masking the texts on its input takes there.
_TIMER = """
import json, sys, time, timeit
from nmemory.safety.secrets.masking import mask
texts = json.load(sys.stdin)
print(min(timeit.repeat(lambda: list(map(mask, texts)), timer=time.process_time, number=1)))
"""
DOCS = {".md", ".rst", ".txt", "METADATA"}
SOURCE = {
    *(".py", ".pyi", ".js", ".mjs", ".cjs", ".ts", ".go", ".c", ".h", ".sh"),
    *(".json", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".html"),
}


def is_masked_whole(setting: str, secret: str) -> tuple[bool, bool]:
    """Whether no character of the secret is left, and whether also nothing else was taken."""
    before, after = setting.split("§")
    masked = mask(before + secret + after)[0]
    left, marker, right = masked.partition(MARKER)
    whole = bool(marker) and before.startswith(left) and after.endswith(right.rpartition(MARKER)[2])
    return whole and secret not in masked, masked == before + MARKER + after


def measure_secrets(title: str, settings: list, each: int, show: bool) -> None:
    tried = whole = exact = 0
    for kinds, setting in settings:
        missed = []
        for _, secret in secret_settings.secrets(kinds, setting, each):
            is_whole, is_exact = is_masked_whole(setting, secret)
            tried, whole, exact = tried + 1, whole + is_whole, exact + is_exact
            missed += [] if is_whole else [secret]
        if show and missed:
            print(f"  {len(missed)} missed, as {mask(setting.replace('§', missed[0]))[0]!r}")
    print(
        f"{title}: {whole / tried:.4f} of {tried:,} secrets in {len(settings)} settings masked"
        f" whole, {exact / tried:.4f} with the text around them intact"
    )


def is_held_out(package: Path) -> bool:
    """Half of the packages, by name, were not looked at while the rules were tuned."""
    return zlib.crc32(package.name.partition("-")[0].encode()) % 2 == 1


def files(folder: Path, held_out: bool) -> Iterator[tuple[Path, str]]:
    for package in sorted(folder.iterdir()):
        if is_held_out(package) == held_out:
            for path in sorted(package.rglob("*")) if package.is_dir() else [package]:
                if (path.suffix or path.name) in DOCS | SOURCE and path.is_file():
                    yield path, path.read_text("utf-8", "replace")


def changed_lines(text: str) -> list[str]:
    """Each line that masking changes or removes, as it was."""
    masked, count = mask(text)
    lost = Counter(text.split("\n")) - Counter(masked.split("\n")) if count else Counter()
    return list(lost.elements())


def measure_packages(folder: Path, held_out: bool, show: bool) -> None:
    lines = changed = paragraphs = flagged = 0
    for path, text in files(folder, held_out):
        lost = changed_lines(text)
        lines, changed = lines + text.count("\n"), changed + len(lost)
        findings = [scan(part) for part in text.split("\n\n") if _is_doc(path) and part.strip()]
        paragraphs, flagged = paragraphs + len(findings), flagged + sum(map(bool, findings))
        for shown in [*lost, *filter(None, findings)] if show else []:
            print(f"  {path.relative_to(folder)}: {str(shown).strip()[:160]}")
    print(
        f"{folder.name}, {'held out' if held_out else 'tuned'}: {changed:,} of {lines:,} lines"
        f" changed, {flagged:,} of {paragraphs:,} paragraphs of docs flagged"
    )


def measure_time(baseline: Path, folders: list[Path]) -> None:
    """CPU time against another checkout's `mask`. They take turns, and the best of each counts."""
    docs = (text for folder in folders for path, text in files(folder, False) if _is_doc(path))
    paragraphs = [part for text in docs for part in text.split("\n\n") if 60 < len(part) < 400]
    projects = json.loads((ROOT / "benchmarks/notes.json").read_text("utf-8"))
    samples = {
        "coding notes": [note["content"] for it in projects for note in it["memories"]],
        "generated notes": [item["content"] for item in corpus.items(1000)],
        "paragraphs of docs": paragraphs[:1000],
    }
    timer = [sys.executable, "-c", _TIMER]
    for name, texts in samples.items():
        given = json.dumps(texts).encode()
        rounds = [
            [
                float(subprocess.check_output(timer, input=given, cwd=root))
                for root in (ROOT, baseline)
            ]
            for _ in range(5)
        ]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"{name}: {ours / len(texts) * 1e6:.1f} µs each, {ours / theirs:.2f} of the baseline")


def _is_doc(path: Path) -> bool:
    return (path.suffix or path.name) in DOCS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", type=Path, default=[Path(sysconfig.get_path("purelib"))]
    )
    parser.add_argument("--each", type=int, default=100, help="secrets of each kind in a setting")
    parser.add_argument("--show", action="store_true", help="print what was missed or changed")
    parser.add_argument("--baseline", type=Path, help="only compare the time with this checkout")
    args = parser.parse_args()
    if args.baseline:
        measure_time(args.baseline, args.folders)
        return
    measure_secrets("Earlier", secret_settings.EARLIER, args.each, args.show)
    measure_secrets("Newest", secret_settings.NEWEST, args.each, args.show)
    measure_secrets("Unnamed", secret_settings.UNNAMED, args.each, args.show)
    for folder in args.folders:
        for held_out in (False, True):
            measure_packages(folder, held_out, args.show)


if __name__ == "__main__":
    main()
