"""Whatever state the kernel cache is in, the answers are right and nothing complains."""

import os
import subprocess

from support import BUILD, DEVICES, SOURCE, OutsideTest


class KernelCache(OutsideTest):
    def tokenize(self, cache, device, processes=1):
        command = [BUILD / "bin/tokenize", "--device", device, SOURCE / "tests/outside/data/commented.cc"]
        environment = {**os.environ, "UPSWEEP_CACHE_DIR": str(cache)}
        options = {"env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder}
        for process in [subprocess.Popen(command, **options) for _ in range(processes)]:
            output, errors = process.communicate()
            self.assertEqual((process.returncode, errors), (0, b""))
            self.assertIn(b"matches the serial loop", output)

    def test_sixteen_processes_fill_it_and_later_ones_read_it(self):
        for device in DEVICES:
            cache = self.folder / device / "new"
            self.tokenize(cache, device, processes=16)
            files = {file: file.stat().st_ino for file in cache.iterdir()}
            self.assertEqual(len(files), 5)
            self.tokenize(cache, device)
            self.assertEqual({file: file.stat().st_ino for file in cache.iterdir()}, files)

    def test_damaged_files_are_replaced(self):
        for device in DEVICES:
            cache = self.folder / device
            self.tokenize(cache, device)
            whole = {file: file.read_bytes() for file in cache.iterdir()}
            contents = list(whole.values())
            for damage in (
                lambda data: data[: len(data) // 2],
                lambda data: b"",
                lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:],
                dict(zip(contents, contents[1:] + contents[:1], strict=True)).get,
            ):
                for file, data in whole.items():
                    file.write_bytes(damage(data))
                self.tokenize(cache, device)
                for file, data in whole.items():
                    self.assertNotEqual(file.read_bytes(), damage(data))

    def test_it_may_be_read_only_or_off(self):
        read_only, not_a_folder = self.folder / "read-only", self.folder / "file"
        read_only.mkdir(mode=0o555)
        not_a_folder.touch()  # This stops root too.
        for cache in (read_only, not_a_folder / "cache", ""):
            self.tokenize(cache, DEVICES[-1])
        self.assertEqual(sorted(self.folder.iterdir()), [not_a_folder, read_only])


class Log(OutsideTest):
    def scan(self, setting):
        command = [BUILD / "bin/upsweep", "scan", "-", "--device", "check"]
        environment = {**os.environ, "UPSWEEP_LOG": setting}
        return subprocess.run(command, env=environment, input="1 2", capture_output=True, text=True, check=False)

    def test_it_has_a_line_for_each_compile_and_launch(self):
        compiled = r"upsweep: check: compile scan_one_group: [\d.]+ ms\n"
        launched = r"upsweep: check: launch scan_one_group: 1 group\(s\)\n"
        for setting, lines in {"": "", "compile": compiled, "launch": launched, "all": compiled + launched}.items():
            self.assertRegex(self.scan(setting).stderr, rf"\A{lines}\Z")
        self.assertIn("Fix: set it to compile, launch or all", self.scan("yes").stderr)
