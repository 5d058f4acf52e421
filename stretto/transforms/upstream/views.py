"""A memref as scalars. A static one is a bare pointer; any other follows MLIR's descriptor convention."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, IntegerType, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Attribute, SSAValue

from stretto.dialects import types
from stretto.errors import UnsupportedError

Extent = SSAValue | int
"""A size, stride or offset in elements: an i64, or a number if it is static."""


class View(NamedTuple):
    allocated: SSAValue
    """What `free` takes."""
    aligned: SSAValue
    offset: Extent
    sizes: Sequence[Extent]
    strides: Sequence[Extent]

    @property
    def extents(self) -> list[Extent]:
        return [self.offset, *self.sizes, *self.strides]

    def with_extents(self, extents: Sequence[Extent]) -> "View":
        rank = len(extents) // 2
        return View(self.allocated, self.aligned, extents[0], extents[1 : 1 + rank], extents[1 + rank :])


def scalar_type(kind: Attribute) -> Attribute | None:
    """Our type for an upstream scalar; None if we have none."""
    if isinstance(kind, IndexType):
        return types.i64
    if isinstance(kind, IntegerType):
        bits = cast(IntegerType, kind).width.data
        return types.integer(bits) if bits else None
    return kind if types.is_scalar(kind) else None


def element_type(kind: MemRefType) -> Attribute:
    if (element := scalar_type(kind.element_type)) is None:
        raise UnsupportedError(f"unsupported: a memref of {kind.element_type}")
    return element


def element_size(kind: MemRefType) -> int:
    """In bytes, which is also the alignment."""
    return 1 << (types.byte_size(element_type(kind)) - 1).bit_length()


def has_strides(kind: MemRefType) -> bool:
    return isinstance(kind.layout, NoneAttr | StridedLayoutAttr)


def static_extents(kind: MemRefType) -> list[int | None]:
    """The offset, sizes and strides; None where the type does not say."""
    sizes = [None if size == DYNAMIC_INDEX else size for size in kind.get_shape()]
    if isinstance(kind.layout, StridedLayoutAttr):
        return [kind.layout.get_offset(), *sizes, *kind.layout.get_strides()]
    if not has_strides(kind):
        raise UnsupportedError(f"unsupported: the layout of {kind}, which is not strided")
    strides: list[int | None] = []
    stride: int | None = 1
    for size in reversed(sizes):
        strides.insert(0, stride)
        stride = None if size is None or stride is None else size * stride
    return [0, *sizes, *strides]


def is_bare(kind: MemRefType) -> bool:
    return None not in static_extents(kind)


def is_dense(kind: MemRefType) -> bool:
    """Whether it is static and has no gaps."""
    return isinstance(kind.layout, NoneAttr) and is_bare(kind)


def descriptor_types(kind: MemRefType) -> list[Attribute]:
    return [types.ptr] if is_bare(kind) else [types.ptr, types.ptr, *[types.i64] * len(static_extents(kind))]


def typed_view(view: View, kind: MemRefType) -> View:
    """A view that makes use of all that a type says."""
    pairs = zip(static_extents(kind), view.extents, strict=True)
    return view.with_extents([dynamic if static is None else static for static, dynamic in pairs])


def view_from(kind: MemRefType, scalars: Iterator[SSAValue]) -> View:
    """Take the scalars of one memref."""
    first = next(scalars)
    if is_bare(kind):
        return View(first, first, 0, (), ()).with_extents([extent or 0 for extent in static_extents(kind)])
    view = View(first, next(scalars), 0, (), ())
    return typed_view(view.with_extents([next(scalars) for _ in static_extents(kind)]), kind)
