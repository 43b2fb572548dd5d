"""The library's files and headers, in the hands of a user who errs."""

import os
import shutil
import sys

from support import BUILD, SOURCE, OutsideTest, run


class Package(OutsideTest):
    def test_a_missing_module_costs_only_its_device(self):
        for part in ("bin/tokenize", *(library.relative_to(BUILD) for library in BUILD.glob("lib/libupsweep.so*"))):
            (self.folder / part).parent.mkdir(exist_ok=True)
            shutil.copy(BUILD / part, self.folder / part)
        (self.folder / "lib/libupsweep-cuda.so").write_text("broken")
        command = [self.folder / "bin/tokenize", SOURCE / "tests/outside/data/commented.cc", "--device"]
        self.assertRegex(run(*command, "cpu").stderr, "no cpu device: .* built without .*\nFix: install LLVM")
        self.assertRegex(run(*command, "cuda").stderr, "no cuda device: .*libupsweep-cuda.so.*\nFix: install NVIDIA's")
        self.succeed(*command, "check")

    def test_mistakes_fail_to_compile_with_a_fix(self):
        header = self.folder / "all.hpp"
        header.write_text('#include "upsweep/upsweep.hpp"\nstruct Sale { int price, units; };\n')
        compiler = [os.environ["CXX"], "-std=c++20", "-I", SOURCE / "include"]
        self.succeed(*compiler, "-x", "c++-header", header, "-o", f"{header}.gch")
        # `own` counts the compiler's own errors in the lambda's body, which come first.
        for mistake, own, fix in [
            ("copy(map([](auto x) { return x > 0 ? x : 0; }, a), a)", 0, "Fix: use where(condition, a, b)"),
            ("copy(map([](int x) { return x; }, a), a)", 0, "Fix: give it one `auto` parameter"),
            ("copy(map([](auto x) { return (float)x; }, a), a)", 1, "use upsweep's cast<T>"),
            ("copy(map([](auto x) { return abs(x * 0.5); }, a), a)", 0, "Fix: write upsweep::abs"),
            ("copy(map([](auto x) { return x.price; }, sales), a)", 1, "write `auto [a, b] = x;`"),
            ("(void)select(sales, [](auto x) { return x.price > 0; })", 1, "write `auto [a, b] = x;`"),
            ("(void)select(sales, [](const Sale& x) { return x.price > 0; })", 0, "declare its parameters `auto`"),
            ("scan(host, upsweep::Op::max).to_vector()", 0, "Fix: pass wrap(container)"),
            ("upsweep::scan(host, {.exclusive = true})", 0, "Fix: pass wrap(container)"),
            ("upsweep::unique(host).to_vector()", 0, "Fix: pass wrap(container)"),
            ("gather(a, host)", 0, "Fix: pass wrap(container)"),
            ("(void)select(a, host)", 0, "Fix: pass wrap(container)"),
            ("reduce(a, {.offsets = host})", 0, "Fix: pass wrap(container)"),
            ("copy(upsweep::map([](auto x) { return x; }, host), a)", 0, "Fix: pass wrap(container)"),
            ("reduce(a, 0)", 0, "Fix: pass {.init = value}"),
            ("reduce(a, [](auto x, auto y) { return x + y; })", 0, "monoid(lambda, identity)"),
            ("reduce_by_key(a, a, [](auto x, auto y) { return x + y; })", 0, "monoid(lambda, identity)"),
            ("(void)sort(zip(a, a), [](auto x, auto y) { return x < y; })", 2, "compare tuples field by field"),
            ("(void)sort(a, [](int x, int y) { return x > y; })", 0, "`auto`"),
            ("scan(zip(a, a), a)", 0, "Fix: convert them with map()"),
        ]:
            with self.subTest(mistake):
                code = (
                    f"void f(upsweep::Array<int> a, upsweep::Array<Sale> sales, std::vector<int> host) {{ {mistake}; }}"
                )
                lines = run(*compiler, "-include", header, "-fsyntax-only", "-x", "c++", "-", input=code).stderr
                errors = [line for line in lines.splitlines() if "error:" in line]
                self.assertEqual(len(errors), own + 1, lines)
                self.assertIn(fix, errors[own])

    def test_the_check_of_includes_finds_a_wrong_arrow(self):
        (self.folder / "src/backend/cpu").mkdir(parents=True)
        (self.folder / "src/backend/cpu/a.cpp").write_text('#include "ir/facts.hpp"\n#include "ops/tuning.hpp"\n')
        result = run(sys.executable, SOURCE / "scripts/check_includes.py", self.folder)
        self.assertEqual(result.stderr, "src/backend/cpu/a.cpp: backend/cpu may not include ops/tuning.hpp\n")
        self.assertEqual(result.returncode, 1)
