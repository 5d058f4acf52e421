"""`stretto analyze` describes a file under the file's own names."""

import json

import pytest

from stretto.cli.main import main

MLIR = """
func.func @f(%n: i32, %c: i1) {
  %zero = arith.constant 0 : i32
  %three = arith.constant 3 : i32
  cf.br ^bb7(%zero : i32)
^bb7(%i: i32):
  %more = arith.cmpi slt, %i, %n : i32
  cf.cond_br %more, ^x_1, ^x_2
^x_1:
  %next = arith.addi %i, %three : i32
  cf.br ^bb7(%next : i32)
^x_2:
  cf.cond_br %c, ^x, ^entry
^x:
  cf.br ^entry
^entry:
  cf.br ^x
^5:
  func.return
}
"""
LLVM = """
define i32 @f(i32 %0) {
  br label %2
2:
  %i = phi i32 [ 0, %1 ], [ %next, %"a \\22b\\22" ]
  %more = icmp slt i32 %i, %0
  br i1 %more, label %"a \\22b\\22", label %bb3
"a \\22b\\22":
  %scaled = mul nsw i32 %i, 3
  %term = sub nsw i32 %scaled, 2
  %next = add nsw i32 %i, 1
  br label %2
bb3:
  ret i32 %i
}
"""


@pytest.fixture
def analyze(tmp_path, capsys):
    def run(name, text, *flags):
        (tmp_path / name).write_text(text)
        assert main(["analyze", str(tmp_path / name), *flags]) == 0
        return capsys.readouterr().out

    return run


def test_mlir_labels_are_not_mangled(analyze):
    function = json.loads(analyze("f.mlir", MLIR, "--json"))["functions"]["f"]
    assert sorted(function["intervals"]) == [["bb0"], ["bb7", "x_1", "x_2"], ["entry"], ["x"]]
    assert not function["reducible"]
    assert function["unreachable"] == ["5"]
    (loop,) = function["loops"]
    assert (loop["header"], loop["latches"], loop["exits"]) == ("bb7", ["x_1"], ["x_2"])
    assert "%i starts at 0, steps by 3" in loop["inductions"]
    assert [(branch["block"], branch["targets"]) for branch in function["branches"]] == [
        ("bb7", ["x_1", "x_2"]),
        ("x_2", ["x", "entry"]),
    ]


def test_llvm_ir(analyze):
    function = json.loads(analyze("f.ll", LLVM, "--json"))["functions"]["f"]
    assert function["intervals"] == [["1"], ["2", 'a "b"', "bb3"]]
    assert function["reducible"]
    assert function["loops"][0]["trip_count"] == "%arg0"
    assert "%term starts at -2, steps by 3" in function["loops"][0]["inductions"]
    assert function["branches"][0]["probabilities"][0] > 0.8
    assert '"a \\"b\\"" -> "2" [style=dashed];' in analyze("f.ll", LLVM, "--dot")
    assert "    trip count %arg0\n" in analyze("f.ll", LLVM)


def test_c_is_not_optimised_first(analyze):
    text = analyze("f.c", "int f(void) { int sum = 0; for (int i = 0; i < 100; i++) sum += i; return sum; }")
    assert "trip count 100" in text
    assert "induction %i starts at 0, steps by 1" in text


def test_structured_loops_become_blocks(analyze):
    source = """func.func @f(%n: index) {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      scf.for %i = %zero to %n step %one {}
      func.return
    }"""
    (loop,) = json.loads(analyze("f.mlir", source, "--json"))["functions"]["f"]["loops"]
    assert loop["trip_count"] == "%n"
