"""Fails if a part of the library includes one that it must not know. docs/architecture.md gives the reasons."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A room may also include whatever these may.
MAY_INCLUDE: dict[str, list[str]] = {
    "base": [],
    "ir": ["base"],
    "dsl": ["ir"],
    "collective": ["dsl"],
    "ops": ["collective"],
    "emit": ["ir"],
    "runtime": ["ir"],
    "backend/check": ["runtime", "emit"],
    "backend/cpu": ["runtime", "emit"],
    "backend/cuda": ["runtime", "emit"],
    "backend/vulkan": ["runtime", "emit"],
    "array": ["ops", "runtime"],
    "reference": ["base"],
    "dynamic": ["array"],
    "catalog": ["dynamic", "reference", "emit"],
    ".": ["array"],
    "mpi": ["."],
}


def room_of(path: str) -> str:
    if path in ("upsweep/mpi.hpp", "upsweep/reference.hpp"):
        return Path(path).stem
    folder = Path(path.removeprefix("upsweep/")).parent.as_posix()
    return folder.partition("/")[0] if folder.startswith(("ops/", "array/")) else folder


def reachable(room: str) -> set[str]:
    return {room}.union(*(reachable(other) for other in MAY_INCLUDE.get(room, [])))


def violations(root: Path) -> Iterator[str]:
    for folder in ("include", "src"):
        for file in sorted((root / folder).rglob("*.[ch]pp")):
            name = file.relative_to(root / folder).as_posix()
            room = room_of(name)
            if room not in MAY_INCLUDE:
                yield f"{folder}/{name}: MAY_INCLUDE has no room {room}"
            for included in re.findall(r'^#include "(.+)"', file.read_text(encoding="utf-8"), re.MULTILINE):
                if room_of(included) not in reachable(room):
                    yield f"{folder}/{name}: {room} may not include {included}"
                elif folder == "include" and not included.startswith("upsweep/"):
                    yield f"{folder}/{name}: a public header may not include the private {included}"


if __name__ == "__main__":
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    sys.exit("\n".join(violations(root)) or 0)
