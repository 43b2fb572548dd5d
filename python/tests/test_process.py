"""Threads, signals, exit, and the memory of a process that runs for long."""

import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest

import upsweep as up


def run(script):
    source = "import numpy as np, upsweep as up\n" + textwrap.dedent(script)
    result = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("size", [10, 1 << 22])
def test_exit_while_daemon_threads_work(size):
    result = run(f"""
        import threading
        x, started = np.random.default_rng(1).random({size}), threading.Event()
        def work(dtype):
            while True:
                up.sort(x.astype(dtype)), up.synchronize(), started.set()
        for dtype in "ffdi":
            threading.Thread(target=work, args=dtype, daemon=True).start()
        started.wait()
    """)
    assert result.stderr == ""


@pytest.mark.parametrize(
    "call",
    [
        "up.reduce(endless)",
        "up.select(endless, lambda v: v > 2, capacity=1)",
        "up.histogram(endless, 10, (0, 1))",
        "up.reduce(endless, offsets=[0, 5, 3 * 10**11])",
        "up.for_each(lambda v: up.loop(lambda s: s != 0, lambda s: s + 2, v), [1, 3])",
    ],
)
def test_ctrl_c_stops_a_call_and_the_device_goes_on(call):
    """Each call would take many minutes."""
    run(f"""
        import os, signal, threading
        endless = up.map(lambda i: up.sin(i * 1.0), range(3 * 10**11))
        threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            x = np.arange(1 << 23)
            assert (up.scan(x) == x.cumsum()).all() and len(up.select(x, lambda v: v > 2)) == len(x) - 3
        else:
            raise AssertionError
    """)


def test_a_handler_that_returns_lets_the_call_finish():
    run("""
        import signal
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        assert up.count_nonzero(up.map(lambda i: i % 3, range(3 * 10**8))) == 2 * 10**8
        signal.setitimer(signal.ITIMER_REAL, 0)
    """)


def test_only_a_changing_capture_is_warned_of():
    lambdas = ", ".join(f"lambda v: v + {number}" for number in range(10))
    calls = "up.reduce(up.map(f, [1]), device='check'), up.select([1], f, device='check')"
    assert run(f"for f in ({lambdas}, up.exp, up.sin, np.cos): {calls}").stderr == ""
    assert "keeps compiling" in run(f"for k in range(10):\n f = lambda v: v + k\n {calls}").stderr


def while_another_thread(other, own):
    done = threading.Event()

    def repeat():
        while not done.is_set():
            other()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        own()
    finally:
        done.set()
        thread.join()


def test_no_other_thread_takes_a_calls_error(home):
    values, indices = home.put(np.arange(4)), home.put(np.arange(5000))

    def gather():
        for _ in range(200):
            with pytest.raises(IndexError):
                up.gather(values, indices, bounds="raise", **home.options)

    while_another_thread(up.synchronize, gather)


@pytest.mark.parametrize("device", ["cpu", "check"])
def test_the_gaps_of_a_strided_output_are_left_alone(device):
    m, additions = np.zeros((20000, 2), np.int64), []

    def add():
        m[:, 1] += 1
        additions.append(1)

    while_another_thread(add, lambda: [up.scan(np.ones(len(m), int), out=m[:, 0], device=device) for _ in range(3)])
    assert (m[:, 1] == len(additions)).all() and m[-1, 0] == len(m)
