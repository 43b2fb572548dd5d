"""Finds the fields of a CSV file with a finite-state machine, and checks them against Python's csv module.

usage: python csv_fields.py [FILE] [--delimiter CHARACTER] [--device NAME]

Whether a comma or a newline ends a field depends on all the quotes before it, so a parser usually goes byte by byte.
Here a scan runs that parser on all bytes at once.
"""

import argparse
import codecs
import csv
import io
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

import upsweep as up

SAMPLE = b'name,remark\r\n"Doe, J.","said ""yes""\nand left"\r\n\r\nplain,5" nail,\n'

ROW_START, AFTER_CR, FIELD_START, PLAIN, QUOTED, AFTER_QUOTE = STATES = range(6)
# What a byte is. The last three end something.
MARKUP, CONTENT, FIELD_END, ROW_END, EMPTY_ROW = range(5)
QUOTE, CR, LF = b'"\r\n'


def step(state: int, byte: int, delimiter: int) -> tuple[int, int]:
    """The next state, and what the byte is."""
    if state == QUOTED:
        return (AFTER_QUOTE, MARKUP) if byte == QUOTE else (QUOTED, CONTENT)
    if byte == QUOTE and state != PLAIN:
        return QUOTED, CONTENT if state == AFTER_QUOTE else MARKUP
    if byte == LF and state == AFTER_CR:
        return ROW_START, MARKUP
    if byte in (CR, LF):
        return AFTER_CR if byte == CR else ROW_START, EMPTY_ROW if state in (ROW_START, AFTER_CR) else ROW_END
    return (FIELD_START, FIELD_END) if byte == delimiter else (PLAIN, CONTENT)


def find_fields(data: bytes, delimiter: int, device: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bytes of all fields without their quotes, where each field ends in those, and what ended it."""
    text = np.frombuffer(data if data.endswith((b"\r", b"\n")) or not data else data + b"\n", np.uint8)
    table = np.array([[step(state, byte, delimiter) for byte in range(256)] for state in STATES], np.uint8)
    kinds = up.scan_states(text, table[..., 0], table[..., 1], device=device)
    if len(text) > 0 and kinds[-1] == CONTENT:
        raise ValueError('a quoted field is never closed\nFix: end it with ", and write a quote inside it as "".')
    is_content = up.map(lambda kind: kind == CONTENT, kinds)
    ends, causes = up.select((up.scan(is_content, device=device), kinds), lambda each: each[1] > CONTENT, device=device)
    return up.select(text, is_content, device=device), ends, causes


def rows_of(data: bytes, delimiter: int, device: str | None = None) -> list[list[bytes]]:
    content, ends, causes = find_fields(data, delimiter, device)
    rows: list[list[bytes]] = [[]]
    for (begin, end), cause in zip(pairwise([0, *ends]), causes, strict=True):
        if cause != EMPTY_ROW:
            rows[-1].append(content[begin:end].tobytes())
        if cause != FIELD_END:
            rows.append([])
    return rows[:-1]


def rows_by_python(data: bytes, delimiter: int) -> list[list[bytes]]:
    csv.field_size_limit(len(data) + 1)
    reader = csv.reader(io.StringIO(data.decode("latin-1"), newline=""), delimiter=chr(delimiter))
    return [[field.encode("latin-1") for field in row] for row in reader]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path, help="otherwise a small sample")
    parser.add_argument("--delimiter", default=",")
    parser.add_argument("--device")
    options = parser.parse_args()
    try:
        if len(options.delimiter.encode()) != 1 or options.delimiter in '"\r\n':
            raise ValueError(f"the delimiter is {options.delimiter!r}\nFix: pass one ASCII character, such as ';'.")
        data = options.file.read_bytes().removeprefix(codecs.BOM_UTF8) if options.file else SAMPLE
        if b"\0" in data:
            raise ValueError("the file has zero bytes, so it is binary or UTF-16\nFix: save it as UTF-8.")
        rows = rows_of(data, ord(options.delimiter), options.device)
    except (OSError, ValueError) as error:
        print(f"csv_fields: {error}", file=sys.stderr)
        return 2
    print(f"{len(rows)} rows, {sum(map(len, rows))} fields")
    for row in rows[:5]:
        print(" ", [field.decode(errors="replace") for field in row])
    correct = rows == rows_by_python(data, ord(options.delimiter))
    print("matches" if correct else "DIFFERS FROM", "Python's csv")
    return 0 if correct else 1


if __name__ == "__main__":
    sys.exit(main())
