"""Changes the released interfaces in ways that must pass and in ways that must fail."""

import unittest
from pathlib import Path

from promised import broken

RELEASED = Path(__file__).parent / "released"


class Promises(unittest.TestCase):
    def check(self, name, changes):
        text = (RELEASED / name).read_text(encoding="utf-8")
        for old, new, breaks in changes:
            with self.subTest(old=old, new=new):
                self.assertIn(old, text)
                self.assertEqual(bool(broken(text, text.replace(old, new, 1), name.endswith(".h"))), breaks)

    def test_rust(self):
        self.check("public-api.txt", [
            ("Store: pub fn flush", "Store: pub fn new()\nStore: pub fn flush", False),
            ("enum Cargo { Refuse,", "enum Cargo { Keep, Refuse,", False),
            ("pub struct Purged {", "pub struct Purged { pub rows: u64,", False),
            ("Voxel { revision: u64,", "Voxel { channel: u8, revision: u64,", False),
            ("Store: pub fn flush", "Store: pub fn flush_all", True),
            ("pub fn flush(&self)", "pub fn flush(&mut self)", True),
            ("enum Cargo { Refuse,", "enum Cargo {", True),
            ("pub struct Purged { pub commits: u64", "pub struct Purged { pub commits: u32", True),
            ("Voxel { revision: u64,", "Voxel {", True),
            ("enum Residence {", "enum Residence { Loading,", True),
            ("InSync { tag", "InSync { time: i64, tag", True),
            ("Store: impl Send for Store\n", "", True),
        ])

    def test_c(self):
        self.check("chunkvault.h", [
            ("#include <stdint.h>", "#include <stdint.h>\nvoid cv_new(void);\n#define CV_NEW 1", False),
            ("CV_STATUS_OK = 0,", "CV_STATUS_OK = 0, CV_STATUS_NEW = 99,", False),
            ("CV_STATUS_OK = 0,", "CV_STATUS_OK = 99,", True),
            (" cv_close(", " cv_store_shut(", True),
            (" cv_close(", " cv_close(int force, ", True),
            ("} CvHead;", "int more; } CvHead;", True),
        ])


unittest.main()
