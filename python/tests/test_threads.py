"""The number of threads, as Python, the environment and the processor's affinity set it."""

import os
import subprocess
import sys

import numpy as np
import pytest

import upsweep as up


def python(code, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "UPSWEEP_NUM_THREADS"} | variables
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment, check=False)


def test_a_call_starts_as_many_threads_as_it_may():
    code = """
import os, numpy as np, upsweep as up
x, before = np.random.default_rng(1).random(1 << 22), len(os.listdir("/proc/self/task"))
for _ in range(20):
    up.sort(x)
print(up.get_num_threads(), len(os.listdir("/proc/self/task")) - before + 1)
"""
    assert python(code, UPSWEEP_NUM_THREADS="1").stdout == "1 1\n"
    assert python(code, UPSWEEP_NUM_THREADS="3").stdout == "3 3\n"


def test_the_default_follows_the_affinity():
    code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    assert python(code + "import upsweep; print(upsweep.get_num_threads())").stdout == "1\n"


def test_a_bad_setting_names_itself():
    for word in ("0", "many", "2.5"):
        failure = python("import upsweep; upsweep.scan([1])", UPSWEEP_NUM_THREADS=word).stderr
        assert f"UPSWEEP_NUM_THREADS is '{word}'\nFix: set it to a number" in failure
    for count, kind in ((0, ValueError), (1.5, TypeError), (None, TypeError)):
        with pytest.raises(kind, match="Fix"):
            up.set_num_threads(count)


def test_a_long_sum_is_accurate_and_the_same_on_any_number():
    x, before = np.tile(np.float32([1000.1, -1000]), 1 << 22), up.get_num_threads()
    sums = set()
    try:
        for count in (1, 2, 5):
            up.set_num_threads(count)
            sums.add(up.reduce(x))
    finally:
        up.set_num_threads(before)
    assert len(sums) == 1
    assert abs(sums.pop() - x.sum(dtype=float)) < 2e-6 * np.abs(x).sum(dtype=float)
