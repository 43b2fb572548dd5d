"""How the command reads and writes files."""

import io
import resource
import signal

import numpy as np
from support import BUILD, CommandTest


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


class Reading(CommandTest):
    def test_npy_of_any_version_type_and_order(self):
        x = np.arange(24).reshape(2, 3, 4) % 5
        arrays = [x.astype(dtype, order) for dtype in ("?", "i1", ">u2", ">f2", "<i4", ">f8") for order in "CF"]
        for number, array in enumerate([*arrays, np.array(7.5), np.zeros((3, 0), np.uint64)]):
            self.write(data=npy(array, (number % 3 + 1, 0)))
            self.upsweep("copy data -o out.npy")
            native = array.astype(array.dtype.newbyteorder("="))
            np.testing.assert_array_equal(np.load(self.folder / "out.npy"), native, strict=True)

    def test_text_as_people_save_it(self):
        for text in (
            "1\n-2\n3\n",
            "1 -2\t+3",
            "\ufeff1\r\n-2\r\n3\r\n",
            "1\r-2\r3\r",
            "\n\n 1 \n\n-2\n003\n\n",
            "# 2026, part 1\n1 # one\n-2#two\n3",
            "\ufeff# a comment\r\nGröße (m) x2\r\n1\r\n-2\r\n3",
        ):
            self.write(data=text)
            self.assertEqual(self.upsweep("copy data").stdout, "1\n-2\n3\n", text)

    def test_text_loses_no_digit(self):
        for text in ("18446744073709551615\n0\n", "-9223372036854775808\n", "0.1\n1e-300\nnan\n-inf\n-0.0\n", ""):
            self.assertEqual(self.upsweep("copy -", input=text).stdout, text)

    def test_lines_are_rows_only_along_an_axis(self):
        self.write(table="1 2 3\n4 5 6\n", offsets="0 2 6")
        self.assertEqual(self.upsweep("reduce table --axis 0").stdout, "5\n7\n9\n")
        self.assertEqual(self.upsweep("reduce table --offsets offsets").stdout, "3\n18\n")
        self.assertIn("line 2 has 1 number(s)", self.refusal("reduce - --axis 0", input="1 2\n3"))

    def test_an_error_cell_is_no_comment(self):
        for cell in ("#N/A", "#DIV/0!", "#VALUE!", "#NAME?", "#WERT!", "1.#INF", "-1.#IND00"):
            self.assertIn(f"line 2 has '{cell}'", self.refusal("reduce -", input=f"5\r\n{cell}\r\n7\r\n"))
            self.assertIn(f"line 1 has '{cell}'", self.refusal("reduce -", input=f"{cell}\t5\n6\t7\n"))
            self.assertIn(f"line 3 has '{cell}'", self.refusal("reduce - --column a", input=f"a,b\n1,2\n{cell},3\n"))
        self.assertEqual(self.upsweep("reduce -", input="#N/A was removed\n####\n5\n#NOTE!\n7").stdout, "12\n")

    def test_columns_that_are_read_as_one_get_a_warning(self):
        joined = self.upsweep("reduce -", input="id\tprice\n1\t10\n2\t20\n")
        self.assertEqual(joined.stdout, "33\n")
        self.assertIn("--column", joined.stderr)
        for flags, text in (("", "unit price\n1\n2\n"), ("", "1 2\n3 4\n"), ("--axis 0", "a b\n1 2\n")):
            self.assertEqual(self.upsweep(f"reduce - {flags}", input=text).stderr, "")

    def test_a_column_of_a_table_as_people_save_it(self):
        for text in (
            "id,price\n1,10\n2,-20\n",
            "\ufeffprice\tid\r\n10\t1\r\n-20\t2",
            'sep=;\r"name, full";"price";\r"a;""b""\rc";10;\r#2; -20 ;\r;;\r',
            '# prices, by id\n\nid, price\n# none yet\n"x, y", "10"\n\n5" disk,-20\n',
            "id  price\n 1     10\n 2    -20 \n",
            "PRICE\n10\n# more\n-20\n",
        ):
            self.write(data=text)
            self.assertEqual(self.upsweep("copy data --column price").stdout, "10\n-20\n", text)

    def test_a_row_of_totals_gets_a_warning(self):
        self.assertIn("line 3 looks like", self.upsweep("reduce - --column b", input="a,b\nx,1\nTotal,1\n").stderr)

    def test_an_empty_row_gets_a_warning_if_data_follows_it(self):
        for text in ('v\n1\n""\n3\n', "v\n1\n\n3\n", "v,w\n1,1\n,\n3,3\n"):
            done = self.upsweep("copy - --column v", input=text)
            self.assertEqual(done.stdout, "1\n3\n")
            self.assertIn("line 3 is an empty row", done.stderr)
        for text in ("v\n1\n3\n\n", "v,w\n1,1\n\n3,3\n,\n"):
            self.assertEqual(self.upsweep("copy - --column v", input=text).stderr, "")

    def test_each_input_may_be_a_column(self):
        self.write(data="id,price\n7,1\n5,2\n7,4\n")
        self.assertEqual(self.upsweep("group_by data data --column id --column price").stdout, "5 2\n7 5\n")
        weighed = self.upsweep("kth data -k 2 --weights data --column id --column price")
        self.assertEqual(weighed.stdout, "7 0\n")
        self.assertIn("once for each input", self.refusal("group_by data data --column id"))
        self.assertIn("2 times, for 1 file(s)", self.refusal("reduce data --column id --column price"))

    def test_bad_tables_are_refused_by_cause(self):
        for text, cause in {
            "id,cost\n1,2\n": "line 1 has 'id', 'cost'",
            "price,price\n1,2\n": "several columns",
            "id,price\n1,2\n3,\n": "line 3 has nothing under 'price'",
            "id,price\n1,2,5\n": "line 2 has 3 cell(s)",
            "id;price\n1;2,5\n": "line 2 has '2,5', with a comma",
            'id,price\n"a\nb",1\n"c,2\n': "line 4 is never closed",
            "": "no line names",
            npy(np.arange(3)): "no named columns",
        }.items():
            self.write(data=text)
            self.assertIn(cause, self.refusal("reduce data --column price"))

    def test_one_count_serves_all_values_and_keys_with_axes_get_a_warning(self):
        self.write(two="2")
        self.assertEqual(self.upsweep("repeat - two", input="7 8").stdout, "7\n7\n8\n8\n")
        self.save(keys=np.arange(4).reshape(2, 2))
        self.assertIn("one sorted sequence", self.upsweep("searchsorted keys.npy two").stderr)

    def test_an_npz_is_named(self):
        np.savez(self.folder / "data", np.arange(3))
        self.assertIn("unzip a .npz", self.refusal("reduce data.npz"))

    def test_bad_files_are_refused_by_cause(self):
        good = npy(np.arange(10))
        for contents, cause in {
            "1\n2,5\n": "line 2 has '2,5', with a comma",
            "1,5\n": "line 1 has '1,5', with a comma",
            "value\r\n\r\n1\r\nn/a\r\n": "line 4 has 'n/a', which is not a number",
            "one\ntwo\n3": "line 2 has 'two'",
            "x,1,2,3": "line 1 has no number, and none follows it",
            "NA\n1": "line 1 has 'NA'",
            "total 5\n6": "line 1 has 'total'",
            "\u22125\n6": r"line 1 has '\xe2\x88\x925'",
            "1\n18446744073709551616": "line 2 has '18446744073709551616', which needs more than 64 bits",
            "-1\n18446744073709551615": "no integer type holds both",
            "1 2".encode("utf-16"): "neither .npy nor plain text",
            good[:3]: "cut off inside its header",
            good[:50]: "cut off inside its header",
            good[:-1]: "which is 80 bytes, but 79 follow",
            good + good: "save one array in each file",
            good.replace(b"(10,), }" + b" " * 20, b"(4294967296, 4294967296), } "): "the file is truncated",
            good.replace(b"\x01", b"\x09", 1): "version 9",
            npy(np.zeros(2, complex)): "its type is '<c16'",
            npy(np.zeros(2, "i4,f4")): "it holds records",
        }.items():
            self.write(data=contents)
            self.assertRegex(message := self.refusal("scan data"), "^upsweep: data: ")
            self.assertIn(cause, message)
        self.assertIn("3 bytes are not a whole number of u16", self.refusal("scan - --raw u16", input="abc"))


class Writing(CommandTest):
    def test_raw_binary_and_text(self):
        self.upsweep("copy - --dtype bf16 -o out.raw", input="1 2.5")
        self.upsweep("scan out.raw --raw bf16 -o out.txt")
        self.assertEqual((self.folder / "out.txt").read_text(), "1.0\n3.5\n")

    def test_a_failed_run_leaves_the_output_as_it_was(self):
        def fill_the_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

        self.write(**{"out.npy": "precious", "x": "1 2", "offsets": "0 5"})
        self.refusal("reduce x --offsets offsets -o out.npy")
        self.refusal("copy x --dtype bf16 -o out.npy")
        message = self.refusal("bincount x --bins 99999 -o out.npy --device cpu", preexec_fn=fill_the_disk)
        self.assertIn("File too large", message)
        self.assertEqual((self.folder / "out.npy").read_text(), "precious")
        self.assertEqual(len(list(self.folder.iterdir())), 3)

    def test_standard_output_by_name_is_appended_to(self):
        self.write(log="old\n", x="-0 0.5")
        self.succeed("sh", "-c", f"{BUILD}/bin/upsweep copy x -o /dev/stdout >> log", cwd=self.folder)
        self.assertEqual((self.folder / "log").read_text(), "old\n-0.0\n0.5\n")

    def test_the_output_may_be_the_input_and_keeps_its_link_and_mode(self):
        self.write(x="1 2")
        (self.folder / "x").chmod(0o600)
        (self.folder / "link").symlink_to("x")
        self.upsweep("scan link -o link")
        self.assertEqual((self.folder / "x").read_text(), "1\n3\n")
        self.assertEqual((self.folder / "x").stat().st_mode & 0o777, 0o600)

    def test_two_outputs_are_both_replaced_or_neither(self):
        self.write(data="2 1", **{"k.txt": "old"})
        (self.folder / "link").symlink_to("k.txt")
        for second, cause in {
            "./k.txt": "twice",
            "link": "twice",
            "missing/p.txt": "cannot write",
            ".": "cannot write",
        }.items():
            self.assertIn(cause, self.refusal(f"top_k data -k 1 -o k.txt -o {second}"))
            self.assertEqual((self.folder / "k.txt").read_text(), "old")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["data", "k.txt", "link"])

    def test_a_leftover_of_the_same_process_id_is_not_in_the_way(self):
        script = 'touch .upsweep-$$.partial && exec "$0" scan - -o out.txt'
        self.succeed("sh", "-c", script, BUILD / "bin/upsweep", input="1 2", cwd=self.folder)
        self.assertEqual((self.folder / "out.txt").read_text(), "1\n3\n")
