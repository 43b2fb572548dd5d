"""Finite-state machines against a plain loop, and the example that parses CSV against Python's own parser."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import upsweep as up

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/csv_fields.py"
csv_fields = runpy.run_path(str(EXAMPLE))


@given(st.data())
def test_any_table(home, data):
    states, alphabet = data.draw(st.sampled_from([1, 5, 16, 17, 300])), data.draw(st.sampled_from([1, 3, 257]))
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    table, outputs = random.integers(0, states, (states, alphabet)), random.random((states, alphabet), np.float32)
    symbols = random.integers(0, alphabet, data.draw(st.sampled_from([0, 1, 900])), np.int32)
    met = [data.draw(st.integers(0, states - 1))]
    for symbol in symbols:
        met.append(table[met[-1], symbol])
    met = np.array(met, np.uint8 if states <= 256 else np.int32)
    given, options = (home.put(symbols), home.put(table)), {"init": met[0], **home.options}
    home.expect(up.scan_states(*given, **options), met[1:])
    home.expect(up.scan_states(*given, exclusive=True, **options), met[:-1])
    home.expect(up.scan_states(*given, home.put(outputs), **options), outputs[met[:-1], symbols])


def test_views_bytes_and_records():
    toggles = np.array([[0, 1], [1, 0]])
    is_quote = up.map(lambda byte: byte == ord('"'), b'a"b"c')
    assert up.scan_states(is_quote, toggles.T, dtype=bool).tolist() == [False, True, True, False, False]
    states, halves = up.scan_states([1, 0, 1], toggles, (toggles, toggles / 2))
    assert (states.tolist(), halves.tolist()) == ([1, 1, 0], [0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("arguments", "keywords", "kind", "message"),
    [
        (([0], [0, 1]), {}, ValueError, r"shape \(2,\)"),
        (([0], [[0, 1]], [[0]]), {}, ValueError, "and the outputs"),
        (([2], [[0, 0]]), {}, ValueError, "not below the 2 columns"),
        (([0], [[0, 7]]), {}, ValueError, "leads to the state 7"),
        (([0], [[0]]), {"init": 1}, ValueError, "init is the state 1"),
        (([0], [[0]] * 200), {"dtype": np.int8}, ValueError, "may give 199"),
        (([0.5], [[0]]), {}, TypeError, "symbols"),
        (([0], [[0.5]]), {}, TypeError, "transitions"),
        (([0], None), {}, TypeError, "None stands where an array should"),
    ],
)
def test_mistakes_name_their_cause(arguments, keywords, kind, message):
    with pytest.raises(kind, match=message):
        up.scan_states(*arguments, **keywords)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([b"a", b",", b'"', b'""', b"\n", b"\r\n", b"\r", b" ", b"\xe9"]), max_size=30))
def test_csv_fields_agree_with_python(pieces):
    data = b"".join(pieces)
    try:
        rows = csv_fields["rows_of"](data, ord(","))
    except ValueError:
        data += b'"'  # Only a quote that is never closed is refused.
        rows = csv_fields["rows_of"](data, ord(","))
    assert rows == csv_fields["rows_by_python"](data, ord(","))


def test_csv_fields_on_files(tmp_path):
    def run(data):
        (tmp_path / "in.csv").write_bytes(data)
        command = [sys.executable, EXAMPLE, tmp_path / "in.csv", "--delimiter", ";"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    text = 'id;"a;\nb"\n' * 20_000
    plain = run(text.encode())
    assert (plain.returncode, plain.stdout.splitlines()[0]) == (0, "20000 rows, 40000 fields")
    assert run(text.encode("utf-8-sig").rstrip()).stdout == plain.stdout
    assert "UTF-16" in run(text.encode("utf-16")).stderr
