"""One build of the cuda device, with drivers and NVRTCs of other versions. The driver is a stand-in."""

import os
import unittest

from support import BUILD, SOURCE, CommandTest

OLD_NVRTC = [str(path) for path in SOURCE.glob("build/nvrtc12/lib/python3*/site-packages/nvidia/cuda_nvrtc/lib")]


class Drivers(CommandTest):
    def machine(self, driver, sm, folders=()):
        """With every function bound at once, one that an old driver lacks is an error."""
        path = os.pathsep.join([str(BUILD / "tests/stand-in"), *folders])
        settings = {"STAND_IN_DRIVER": str(driver), "STAND_IN_SM": str(sm), "UPSWEEP_CACHE_DIR": ""}
        return os.environ | settings | {"LD_LIBRARY_PATH": path, "LD_BIND_NOW": "1"}

    def listing(self, machine):
        return self.upsweep("devices", env=machine).stdout

    def test_a_device_that_cannot_run_is_not_chosen_and_names_both_versions(self):
        cases = {11080: ["CUDA 11.8", "12.0 or newer"]}
        if "NVRTC 13." in self.listing(self.machine(13990, 90)):
            cases[12020] = ["NVRTC 13.", "CUDA 12.2", "[cuda12]"]
        for driver, parts in cases.items():
            machine = self.machine(driver, 90)
            if "NVRTC 12." in self.listing(machine):
                continue  # This machine has one of its own.
            self.assertNotIn("Stand-in", self.listing(machine))
            self.assertEqual(self.upsweep("scan -", input="1 2 3", env=machine).stdout, "1\n3\n6\n")
            for part in parts:
                self.assertIn(part, self.refusal("scan - --device cuda", input="1", env=machine))

    def test_a_card_newer_than_nvrtc_gets_ptx(self):
        machine = self.machine(15000, 190)
        self.assertIn("by way of PTX", self.listing(machine))
        self.assertRegex(self.upsweep("scan -", input="1", env=machine).stderr, r"loaded \.target sm_1\d\d")

    def test_streams_share_a_program_and_each_runs_it_itself(self):
        log = self.succeed(BUILD / "bin/two-streams", env=self.machine(13990, 90) | {"STAND_IN_LAUNCHES": "1"}).stderr
        expected = ["loaded machine code", "launched on 0x100", "launched on 0x200", "launched on 0x100"]
        self.assertEqual(log.splitlines(), [f"stand-in: {line}" for line in expected])

    def test_only_a_kernel_that_waits_by_itself_starts_early(self):
        for sm, expected in ((89, [False, False, False]), (90, [False, True, True])):
            machine = self.machine(13990, sm) | {"STAND_IN_LAUNCHES": "1"}
            log = self.upsweep("scan - --strategy reduce_then_scan", input="1 " * 20000, env=machine).stderr
            self.assertEqual(["early" in line for line in log.splitlines() if "launched" in line], expected)

    @unittest.skipUnless(OLD_NVRTC, "scripts/test installs NVRTC 12")
    def test_a_driver_for_cuda_12_gets_nvrtc_12(self):
        self.write(data="1 2 3 " * 20000)
        for driver, sm, code in (
            (12000, 75, "machine code"),
            (12020, 90, "machine code"),
            (12080, 100, ".target sm_90"),
        ):
            machine = self.machine(driver, sm, OLD_NVRTC)
            self.assertIn("NVRTC 12.1", self.listing(machine))
            for call in ("scan data", "sort data", "bincount data --bins 9 --weights data", "reduce data --dtype bf16"):
                self.assertIn(f"loaded {code}", self.upsweep(f"{call} -o /dev/null", env=machine).stderr)

    @unittest.skipUnless(OLD_NVRTC, "scripts/test installs NVRTC 12")
    def test_the_nvrtc_that_knows_the_card_is_preferred(self):
        self.assertNotIn("PTX", self.listing(self.machine(13000, 90, OLD_NVRTC)))
        self.assertIn(
            "cannot be loaded", self.refusal("scan - --device cuda", input="1", env=self.machine(12000, 100, OLD_NVRTC))
        )
