"""What LLVM IR means once it is read, and the forms that files come in."""

from pathlib import Path

import pytest
from llvmlite import binding

from stretto.frontend.mlir import print_module, read_mlir
from stretto.interpreters.run import Program, run_function
from tests.frontend.helpers import read

SAMPLE = Path(__file__).with_name("sample.ll")
ANSWERS = {
    "aggregates": ([5], 5 + 7 + 9),
    "negative_index": ([-2], 20),
    "relative_table": ([], ord("b")),
    "address_arithmetic": ([], 12),
    "computed_goto": ([1], 22),
    "doubled_edges": ([2], 7),
    "use_before_definition": ([4], 9),
    "variadic_caller": ([], 3 + 5 + 3),
    "variable_length": ([3], 42),
    "atomics": ([], 13),
    "float_bits": ([], 0x7FA00000 ^ 0x3DCCCCCD ^ 0x3FFF8000),
    'größe "x"': ([], 1),
}
TYPED_POINTERS = """
@weak = extern_weak global i32
@array = global [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 16
define i32 @old(i1 %flag) {
entry:
  %third = load i32, i32* getelementptr inbounds ([4 x i32], [4 x i32]* @array, i64 0, i64 2)
  br i1 %flag, label %more, label %end
more:
  br label %end
end:
  %absent = phi i32 [ zext (i1 icmp eq (i32* @weak, i32* null) to i32), %more ], [ 0, %entry ]
  %sum = add i32 %third, %absent
  %all = add i32 %sum, trunc (i64 and (i64 ptrtoint (i32* getelementptr ([4 x i32], [4 x i32]* @array, i64 0, i64 1) to i64), i64 15) to i32)
  ret i32 %all
}
"""  # noqa: E501


@pytest.fixture(scope="module")
def sample():
    return read(SAMPLE.read_bytes())


@pytest.mark.parametrize("name", ANSWERS)
def test_meaning(sample, name):
    arguments, answer = ANSWERS[name]
    assert Program(sample).call(name, arguments) == (answer,)


def test_constructors_run_in_the_order_of_their_priorities(sample):
    assert Program(sample).main() == 12


def test_what_was_read_survives_printing_and_parsing(sample):
    text = print_module(sample)
    assert print_module(read_mlir(text.encode(), "printed.mlir")) == text


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: b"; caf\xe9\n" + text.replace("  ", "\t").encode().rstrip(),
        lambda text: binding.parse_assembly(text).as_bitcode(),
    ],
    ids=["bom-crlf", "utf-16", "latin-1-comment", "bitcode"],
)
def test_other_forms_of_a_file_read_the_same(sample, save):
    assert print_module(read(save(SAMPLE.read_text("utf-8")))) == print_module(sample)


def test_typed_pointers_and_constant_expressions_of_llvm_14():
    assert run_function(read(TYPED_POINTERS), "old", [1]) == (3 + 1 + 4,)


@pytest.mark.parametrize(("layout", "offset"), [("", 8), ('target datalayout = "e-i64:32"', 4)])
def test_fields_lie_where_the_data_layout_says_and_riscv_is_the_default(layout, offset):
    field = "getelementptr ({i8, i64}, ptr null, i32 0, i32 1)"
    text = f"{layout}\ndefine i64 @f() {{ ret i64 ptrtoint (ptr {field} to i64) }}"
    assert run_function(read(text), "f") == (offset,)


def test_a_variadic_function_built_for_x86_finds_its_arguments_in_the_overflow_area():
    module = read("""
        target triple = "x86_64-pc-linux-gnu"
        define i32 @first(i32 %n, ...) {
          %list = alloca {i32, i32, ptr, ptr}
          call void @llvm.va_start.p0(ptr %list)
          %used = load i32, ptr %list
          %field = getelementptr i8, ptr %list, i64 8
          %area = load ptr, ptr %field
          %value = load i32, ptr %area
          %sum = add i32 %used, %value
          ret i32 %sum
        }
        define i32 @f() {
          %r = call i32 (i32, ...) @first(i32 1, i32 100)
          ret i32 %r
        }""")
    assert run_function(module, "f") == (148,)
