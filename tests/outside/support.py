"""These tests use the built programs from outside, as a user would. CTest tells them where things are."""

import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["UPSWEEP_BUILD_DIR"])
DEVICES = ["cpu", "cuda"] if "UPSWEEP_TEST_CUDA" in os.environ else ["cpu"]


def run(*command, **options):
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)


class OutsideTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def succeed(self, *command, **options):
        result = run(*command, **options)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result


class CommandTest(OutsideTest):
    def upsweep(self, arguments, **options):
        return self.succeed(BUILD / "bin/upsweep", *shlex.split(arguments), cwd=self.folder, **options)

    def refusal(self, arguments, **options):
        """The message of a run that must fail."""
        result = run(BUILD / "bin/upsweep", *shlex.split(arguments), cwd=self.folder, **options)
        self.assertEqual((result.returncode, result.stdout), (2, ""), result.stderr)
        self.assertIn("\nFix: ", result.stderr)
        return result.stderr

    def write(self, **files):
        for name, contents in files.items():
            (self.folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())

    def save(self, **arrays):
        for name, array in arrays.items():
            np.save(self.folder / name, array)
