"""Hand a whole kernel to compiled code as one address.

Numba would otherwise unpack every array of a learner on every call, which costs more than the
round itself. `Pinned` writes a kernel out once as 64-bit words, and `unbox` reads them back.
"""

import array
import struct
from typing import Any

import numpy as np
from numba import mviewbuf, types
from numba.core import cgutils
from numba.extending import NativeValue
from numba.np.arrayobj import populate_array


class Pinned(int):
    """The address of a kernel's words. It keeps them, and the kernel's arrays, alive."""

    held: tuple[Any, ...]

    def __new__(cls, kernel: tuple[Any, ...]) -> "Pinned":
        words = array.array("q")
        _write(kernel, words)
        address = super().__new__(cls, words.buffer_info()[0])
        address.held = (words, kernel)
        return address


def _write(kernel: tuple[Any, ...], words: "array.array[int]") -> None:
    for field in kernel:
        if isinstance(field, np.ndarray):
            # This is `field.ctypes.data`, in a tenth of the time.
            words.append(mviewbuf.memoryview_get_buffer(field, False, True))
            words.extend(field.shape)
        elif isinstance(field, tuple):
            _write(field, words)
        elif isinstance(field, float | np.floating):
            words.frombytes(struct.pack("d", field))
        elif field is not None:
            words.append(int(field))


def unbox(kernel_type: Any, address: Any, unboxer: Any) -> Any:
    """Emit the code that rebuilds a kernel from a `Pinned`, in the order of `_write`."""
    context, builder = unboxer.context, unboxer.builder
    word = context.get_value_type(types.int64)
    cursor = builder.bitcast(unboxer.pyapi.long_as_voidptr(address), word.as_pointer())

    def take() -> Any:
        nonlocal cursor
        value, cursor = builder.load(cursor), cgutils.gep(builder, cursor, 1)
        return value

    def read_array(member: Any) -> Any:
        view = context.make_array(member)(context, builder)
        data = builder.inttoptr(take(), view.data.type)
        shape = [take() for _ in range(member.ndim)]
        strides = [word(member.dtype.bitwidth // 8 if member.dtype != types.boolean else 1)]
        for length in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        populate_array(view, data, shape, strides, itemsize=strides[-1], meminfo=None)
        return view._getvalue()

    def read(member: Any) -> Any:
        if isinstance(member, types.BaseTuple):
            return context.make_tuple(builder, member, [read(field) for field in member.types])
        if isinstance(member, types.Array):
            return read_array(member)
        if member == types.none:
            return context.get_dummy_value()
        if member == types.float64:
            return builder.bitcast(take(), context.get_value_type(member))
        return context.cast(builder, take(), types.int64, member)

    return NativeValue(read(kernel_type))
