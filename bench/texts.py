"""Real, unrepeated text for benchmarks, as lists of paragraphs.

The small sets come from the corpora that the tests use. The others are made once from
Debian's dictionaries and translated manuals, which `apt-get download` fetches.
"""

import gzip
import html
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness import DATA, scratch_file

HELP = [f"libreoffice-help-{code}" for code in ["de", "el", "hi", "ja", "ko", "ru", "zh-cn"]]
MANUALS = [f"manpages-{code}" for code in ["de", "fr", "ja", "pl", "ru", "uk", "zh"]]
# Nothing is tuned on these.
OTHER_ENGLISH = ["dict-devil", "dict-foldoc", "dict-jargon"]
OTHER_HELP = [f"libreoffice-help-{code}" for code in ["dz", "km", "tr", "vi", "zh-tw"]]


def _from_debian(packages: list[str]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["apt-get", "-qq", "download", *packages], cwd=folder, check=True)
        for package in sorted(folder.glob("*.deb")):
            subprocess.run(["dpkg", "-x", package, package.with_suffix("")], check=True)
        for path in sorted(p for p in folder.rglob("*") if p.is_file() and not p.is_symlink()):
            if path.name.endswith(".dict.dz"):
                yield from gzip.decompress(path.read_bytes()).decode(errors="ignore").split("\n\n")
            elif path.suffix == ".html":
                for paragraph in re.findall(r"<p\b.*?</p>", path.read_text(), re.S):
                    yield html.unescape(re.sub(r"<.*?>", "", paragraph))
            elif path.suffix == ".gz" and "man" in path.parts:
                page = gzip.decompress(path.read_bytes()).decode(errors="ignore")
                for paragraph in re.split(r"(?m)^[.'].*$", page):
                    yield re.sub(r"\\(f.|\(..|\[.*?\]|(?=-)|.)", "", paragraph)


def _paragraphs(name: str, source: Iterable[str]) -> list[str]:
    def make() -> bytes:
        distinct = dict.fromkeys(" ".join(paragraph.split()) for paragraph in source)
        return "\n".join(filter(None, distinct)).encode()

    return scratch_file(f"text-{name}.txt", make).read_bytes().decode().split("\n")


def _from_data(pattern: str, separator: str) -> Iterator[str]:
    for path in sorted(DATA.glob(f"text/{pattern}")):
        yield from path.read_text(encoding="utf-8").split(separator)


def paragraphs(name: str) -> list[str]:
    """The set "English" or "multilingual", of 1 to 2 MB, or its "large " or "held-out " kin."""
    sources = {
        "English": _from_data("moby-dick.txt", "\n\n"),
        "multilingual": _from_data("xquad.*.txt", "\n"),
        "large English": _from_debian(["dict-gcide", "dict-wn"]),
        "large multilingual": _from_debian(HELP + MANUALS),
        "held-out English": _from_debian(OTHER_ENGLISH),
        "held-out multilingual": _from_debian(OTHER_HELP),
    }
    return _paragraphs(name.replace(" ", "-").lower(), sources[name])


def sentences() -> list[list[str]]:
    """The words of each distinct sentence of the English treebank."""
    rows = []
    for path in sorted(DATA.glob("ud/en_ewt*.conllu")):
        for block in path.read_text(encoding="utf-8").split("\n\n"):
            rows.append(tuple(re.findall(r"(?m)^\d+\t([^\t]+)", block)))
    return [list(row) for row in dict.fromkeys(rows) if row]
