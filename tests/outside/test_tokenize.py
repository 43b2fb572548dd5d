import re

from support import BUILD, DEVICES, SOURCE, OutsideTest, run

TOKENIZE = BUILD / "bin/tokenize"
COMMENTED = (SOURCE / "tests/outside/data/commented.cc").read_bytes()


class Tokenize(OutsideTest):
    def save(self, text):
        path = self.folder / "a file.cpp"
        path.write_bytes(text)
        return path

    def tokens(self, text, device="cpu"):
        output = self.succeed(TOKENIZE, "--all", "--device", device, self.save(text)).stdout
        self.assertIn("matches the serial loop", output)
        return [(int(line), int(at), word) for line, at, word in re.findall(r"  line (\d+), byte (\d+): (.*)", output)]

    def clang_tokens(self, text):
        """The line and position of each of clang's tokens, with its operators cut into single bytes."""
        dump = self.succeed("clang", "-cc1", "-std=c++20", "-dump-raw-tokens", self.save(text)).stderr
        line_starts = [0] + [newline.end() for newline in re.finditer(b"\n", text)]
        found = []
        for kind, spelling, line, column in re.findall(r"(\w+) '(.*?)'\t.*?Loc=<[^>]*:(\d+):(\d+)>\n", dump, re.DOTALL):
            if kind == "comment" or spelling.isspace():
                continue
            whole = kind in ("raw_identifier", "numeric_constant", "string_literal", "char_constant")
            start = line_starts[int(line) - 1] + int(column) - 1
            found += [(int(line), start + i) for i in range(1 if whole else len(spelling))]
        return found

    def test_positions_and_lines_are_clangs(self):
        for text in (COMMENTED, COMMENTED.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + COMMENTED, COMMENTED * 40):
            expected = self.clang_tokens(text)
            self.assertGreater(len(expected), 100)
            for device in [*DEVICES, "check"]:
                self.assertEqual([token[:2] for token in self.tokens(text, device)], expected)

    def test_what_it_states_about_raw_strings_separators_and_splices(self):
        for text, expected in [
            (b'R"(a"b)" c', ["R", '"(a"', "b", ")", '" c']),
            (b"1'000 .5 u8'a'", ["1'000", ".", "5", "u8", "'a'"]),
            (b"ab\\\ncd", ["ab", "\\", "cd"]),
            (b"#error don't\nx /", ["#", "error", "don", "'t", "x", "/"]),
            (b"x /* never closed", ["x"]),
            (b"", []),
        ]:
            self.assertEqual([word for _, _, word in self.tokens(text)], expected)

    def test_the_default_is_the_standard_headers_on_the_best_device(self):
        output = self.succeed(TOKENIZE, cwd=self.folder).stdout
        self.assertRegex(output, r"device: +cuda" if "cuda" in DEVICES else r"device: +(cpu .* no usable GPU|cuda)")
        self.assertRegex(output, r"\d{7} bytes\ntokens: +\d{6,}\n(  line .*\n){8}throughput: .*GB/s.*\ncheck: +matches")

    def test_bad_input_names_its_cause_and_fix(self):
        for arguments, cause in [
            (lambda: [self.folder / "missing.c"], "missing.c' is not a file"),
            (lambda: [self.folder], "is not a file"),
            (lambda: [self.save("int x;".encode("utf-16"))], "UTF-16"),
            (lambda: [self.save(b"// a\rint x;\r")], "CR alone"),
            (lambda: ["--device", "tpu"], "'tpu'"),
        ]:
            result = run(TOKENIZE, *arguments())
            self.assertEqual(result.returncode, 2)
            self.assertRegex(result.stderr, re.escape(cause) + ".*\nFix: ")
