"""The manual's samples, as they are written, against an installed package that has been moved.

A C++ block that starts with an #include is at file level. The others of a page are, in order, the body of one function.
Each "// Prints" gives the next of the page's output. python/tests runs the samples in Python.
"""

import os
import re

from support import BUILD, SOURCE, OutsideTest

PAGES = {page: page.read_text() for page in [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]}
README, INTEGRATION, MPI = (PAGES[SOURCE / name] for name in ("README.md", "docs/integration.md", "docs/mpi.md"))


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def program_of(text):
    """One file for a page, because the headers take most of the time to compile."""
    top, body = [], []
    for number, block in enumerate(blocks(text, "cpp")):
        if block.startswith("#include"):
            top.append(block.replace("int main()", f"void sample_{number}()"))
            block = f"sample_{number}();" if "int main()" in block else ""
        body.append(block + '\nstd::puts("");')
    top = top or ["#include <upsweep/upsweep.hpp>\nusing namespace upsweep;"]
    return "\n".join(["#include <cstdio>", *top, "int main() {", *body, "}"])


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Manual(OutsideTest):
    def install(self):
        self.succeed("cmake", "--install", BUILD, "--prefix", self.folder / "installed")
        return (self.folder / "installed").rename(self.folder / "moved")

    def shell(self, command, **options):
        return self.succeed("bash", "-o", "pipefail", "-c", command, cwd=self.folder, **options).stdout

    def assert_prints(self, output, text):
        promised = re.findall(r"// Prints (.*)", "".join(blocks(text, "cpp")))
        self.assertEqual(output.split(), " ".join(promised).split())

    def test_the_readme_builds_its_program_in_a_checkout(self):
        (self.folder / "build").mkdir()
        (self.folder / "build/release").symlink_to(BUILD)
        (self.folder / "include").symlink_to(SOURCE / "include")
        (self.folder / "first.cpp").write_text(*blocks(README, "cpp"))
        [command] = [block for block in blocks(README, "sh") if "first.cpp" in block]
        self.assert_prints(self.shell(command.replace("g++", os.environ["CXX"])), README)

    def test_cpp_samples_build_with_cmake_and_print_what_they_say(self):
        prefix = self.install()
        pages = {page.stem: text for page, text in PAGES.items() if text is not README and blocks(text, "cpp")}
        self.assertGreaterEqual(len(pages), 9)
        if not (BUILD / "lib/libupsweep-vulkan.so").exists():
            del pages["vulkan"]
        if not (BUILD / "lib/libupsweep-mpi.so").exists():
            del pages["mpi"]

        # The lines that make the manual's `app` are repeated for each page.
        project, app = re.split("(?=add_executable)", blocks(INTEGRATION, "cmake")[0])
        for name, text in pages.items():
            (self.folder / f"{name}.cpp").write_text(program_of(text))
            lines = app + blocks(MPI, "cmake")[0] if text is MPI else app
            project += lines.replace("(app", f"({name}").replace("main.cpp", f"{name}.cpp")
        (self.folder / "CMakeLists.txt").write_text(project)
        self.shell(f"cmake -B build -G Ninja -DCMAKE_PREFIX_PATH={prefix}")
        self.shell("cmake --build build")
        for name, text in pages.items():
            with self.subTest(name):
                self.assert_prints(self.shell(f"build/{name}"), text)

    def test_console_samples_print_what_they_show(self):
        environment = os.environ | {"PATH": f"{self.install()}/bin:{os.environ['PATH']}"}
        sessions = "".join(blocks("".join(PAGES.values()), "console"))
        steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", sessions, re.MULTILINE)
        self.assertGreaterEqual(len(steps), 7)
        for command, shown in steps:
            with self.subTest(command):
                self.assertEqual(self.shell(command, env=environment), shown)

    def test_links_lead_somewhere(self):
        for page, text in PAGES.items():
            prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.DOTALL)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page.name, link=f"{path}#{anchor}"):
                    target = (page.parent / path).resolve() if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target.read_text()))
