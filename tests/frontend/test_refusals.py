"""Bad and unsupported input gives an error that names the file, the line and the cause."""

import pytest
from llvmlite import binding

from stretto.errors import StrettoError
from stretto.frontend.load import load_module


def function(*body):
    return "\n".join(
        ["; a comment, so that the lines differ from LLVM's own", "define void @f(ptr %p) {", *body, "ret void }"]
    )


BITCODE = binding.parse_assembly(function()).as_bitcode()
CASES = {
    "cut-off": ("a.ll", function()[:-4], "a.ll:3: error: expected"),
    "not-dominated": ("a.ll", function("%a = add i8 %b, 1", "%b = add i8 1, 1"), "a.ll: error: invalid LLVM IR: Instr"),
    "vector": (
        "a.ll",
        function("", "%v = load <4 x i8>, ptr %p"),
        "a.ll:4: error: in function 'f': unsupported: a vector",
    ),
    "half": (
        "a.ll",
        "\ndefine half @h(half %x) { ret half %x }",
        "a.ll:2: error: in function 'h': unsupported: the type half",
    ),
    "exceptions": (
        "a.ll",
        "declare i32 @p()\ndefine void @f() personality ptr @p {\ninvoke void @f() to label %a unwind label %b\n"
        "a: ret void\nb: %x = landingpad i8 cleanup\nret void\n}",
        "a.ll:3: error: in function 'f': unsupported: exception handling (invoke)",
    ),
    "intrinsic": (
        "a.ll",
        function("%r = call ptr @llvm.returnaddress(i32 1)"),
        "unsupported: the intrinsic llvm.returnaddress",
    ),
    "address-space": (
        "a.ll",
        "@g = addrspace(1) global i8 0",
        "a.ll:1: error: in variable 'g': unsupported: addrspace",
    ),
    "convention": ("a.ll", "define preserve_mostcc void @f() { ret void }", "the calling convention preserve_mostcc"),
    "32-bit": (
        "a.ll",
        'target datalayout = "e-p:32:32"',
        "a.ll: error: unsupported: IR for a target that is not 64-bit",
    ),
    "initialiser": ("a.ll", "@g = global i64 xor (i64 ptrtoint (ptr @g to i64), i64 1)", "the linker cannot compute"),
    "wide": ("a.ll", function("%v = load i5000, ptr %p"), "an integer of more than 4096 bits"),
    "large-value": ("a.ll", function("%v = load [999999999 x i8], ptr %p"), "more than 4096 scalars"),
    "large-data": (
        "a.ll",
        "@g = global {[9999999999 x i8], i8} {[9999999999 x i8] undef, i8 1}",
        "larger than 256 MiB",
    ),
    "nested": ("a.ll", f"@g = external global {'{' * 101}i8{'}' * 101}", "nested more than 100 deep"),
    "overflows-llvm's-stack": ("a.ll", f"@g = external global {'{' * 10**6}", "a.ll: error: LLVM could not read it"),
    "cut-off-bitcode": ("a.bc", BITCODE[:-40], "a.bc: error: invalid LLVM bitcode"),
    "c-syntax": ("a.c", "\nint f( {", "a.c:2:8: error: expected"),
    "c-vector": (
        "a.c",
        "typedef int v __attribute__((vector_size(16)));\nvoid f(v *p) {\n*p += 1;\n}",
        "a.c:3: error: in function 'f': unsupported: a vector type",
    ),
    "c-asm-goto": (
        "a.c",
        'int f(void) {\nasm goto("j %l0" :::: x); return 1; x: return 2; }',
        "a.c:2: error: in function 'f': unsupported: asm goto",
    ),
    "mlir-syntax": ("a.mlir", "\nfunc.func @f( {", "a.mlir:2: error:"),
    "mlir-unknown-op": ("a.mlir", '\n"no.such"() : () -> ()', "a.mlir:2: error: Operation no.such is not registered"),
    "mlir-types": ("a.mlir", "func.func @f() -> i32 {\nfunc.return\n}", "a.mlir:2: error:"),
    "mlir-nested": ("a.mlir", "module {" * 5000, "a.mlir:1: error: regions are nested more than 100 deep"),
    "mlir-encoding": ("a.mlir", b"\n// caf\xe9", "a.mlir:2: error: the file is not UTF-8"),
    "mlir-empty": ("a.MLIR", "\n", "a.MLIR: error: the file is empty"),
    "suffix": ("a.txt", "", "a.txt: error: unknown kind of input"),
    "missing": ("a.ll", None, "a.ll: error: cannot read it: No such file"),
}


@pytest.mark.parametrize("case", CASES)
def test_refusal(case, tmp_path, monkeypatch):
    name, content, message = CASES[case]
    monkeypatch.chdir(tmp_path)
    if content is not None:
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(StrettoError) as refusal:
        load_module(name)
    assert message in str(refusal.value)


def test_what_is_only_declared_or_stored_need_not_be_supported(tmp_path):
    (tmp_path / "a.ll").write_text(
        "declare <2 x half> @unused(x86_fp80)\n@table = global [2 x <4 x i32>] zeroinitializer"
    )
    table, unused = load_module(tmp_path / "a.ll").body.ops
    assert (table.storage.size, unused.sym_name) == (32, "unused")
