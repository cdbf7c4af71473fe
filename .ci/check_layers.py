"""Fails if a crate's top-level modules use each other in a circle.

A module uses another if it names it in a path from the crate's root, directly or through one of
the root's re-exports. Items that the root itself defines count as one more module.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

Graph = dict[str, set[str]]

ROOT = "(root)"
NOT_CODE = re.compile(
    r"""//[^\n]*|r(#+)".*?"\1|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'""", re.DOTALL
)
TOKEN = re.compile(r"\w+|::|\S")
TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*mod tests \{.*", re.DOTALL)
RE_EXPORT = re.compile(r"\bpub(?:\(crate\))? use ([^;]*);")


def code(file: Path) -> str:
    return TEST_MODULE.sub("", NOT_CODE.sub(" ", file.read_text()))


def paths(tokens: list[str], prefix: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Takes one path, or one tree of paths in braces, off the end of the reversed `tokens`."""
    if tokens[-1] == "{":
        while tokens.pop() != "}":
            if tokens[-1] != "}":
                yield from paths(tokens, prefix)
            while tokens[-1] not in ",}":
                tokens.pop()
        return
    prefix += (tokens.pop(),)
    if tokens and tokens[-1] == "::":
        tokens.pop()
        yield from paths(tokens, prefix)
    else:
        yield prefix


def names_from_root(text: str, depth: int) -> Iterator[str]:
    """The first name of each path that starts at the root, in a module `depth` levels below it."""
    tokens = TOKEN.findall(text)[::-1]
    while tokens:
        if tokens[-1] not in ("crate", "super"):
            tokens.pop()
            continue
        for path in paths(tokens):
            steps = 1 if path[0] == "crate" else depth
            if len(path) > steps and (
                path[0] == "crate" or set(path[:steps]) == {"super"}
            ):
                yield path[steps]


def graph(source: Path) -> Graph:
    root = code(source / "lib.rs")
    modules = set(re.findall(r"\bmod (\w+);", root))
    owners = {module: module for module in modules}
    for tree in RE_EXPORT.findall(root):
        for path in paths(TOKEN.findall(tree)[::-1]):
            owners[path[-1]] = path[1] if path[0] in ("self", "crate") else path[0]
    uses: Graph = {module: set() for module in modules}
    uses[ROOT] = set(re.findall(r"\b(\w+)::", RE_EXPORT.sub("", root))) & modules
    for file in source.rglob("*.rs"):
        place = [
            part
            for part in file.relative_to(source).with_suffix("").parts
            if part != "mod"
        ]
        if place[0] in modules:
            used = {
                owners.get(name, ROOT)
                for name in names_from_root(code(file), len(place))
            }
            uses[place[0]] |= used & uses.keys() - {place[0]}
    return uses


def reachable(uses: Graph, start: str) -> set[str]:
    seen: set[str] = set()
    pending = [start]
    while pending:
        new = uses[pending.pop()] - seen
        seen |= new
        pending.extend(new)
    return seen


def main() -> int:
    project = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent
    failed = False
    for pattern in ("src/lib.rs", "*/src/lib.rs", "crates/*/src/lib.rs"):
        for lib in sorted(project.glob(pattern)):
            uses = graph(lib.parent)
            reach = {module: reachable(uses, module) for module in uses}
            for module in sorted(uses):
                if back := sorted(
                    other for other in uses[module] if module in reach[other]
                ):
                    failed = True
                    place = lib.parent.relative_to(project)
                    print(f"{place}: {module} is in a circle through {', '.join(back)}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
