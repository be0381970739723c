"""Compiled code holds a kernel as one address, and reads each field where it is used.

As a tuple, every array of a learner would be unpacked in each call from Python, which costs more
than the round itself, and handed on in each call within, which is slow to compile. `Pinned` writes
a kernel out once as 64-bit words: a number is one, and an array is its address and its shape.
"""

import array
import struct
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, mviewbuf, types
from numba.core.typing import templates

_WORD = ir.IntType(64)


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
        else:
            words.append(0 if field is None else int(field))


class KernelType(types.Type):
    """Each kernel's class has a subclass, on which its methods are declared."""

    def __init__(self, cls: Any, members: tuple[Any, ...]) -> None:
        self.cls, self.members = cls, dict(zip(cls._fields, members, strict=True))
        self.starts, self.size = {}, 0  # in words, in the order of `_write`
        for name, member in self.members.items():
            self.starts[name] = self.size
            self.size += member.size if isinstance(member, KernelType) else 1
            self.size += member.ndim if isinstance(member, types.Array) else 0
        super().__init__(f"{cls.__name__}({', '.join(map(str, members))})")

    @property
    def key(self) -> Any:
        return self.cls, *self.members.values()

    def __hash__(self) -> int:
        return hash(self.name)  # the key's hash would walk through every kernel within


def new_type(cls: type) -> type[KernelType]:
    members = {
        "__module__": cls.__module__,
        "__qualname__": f"{cls.__qualname__}._numba_type",  # where the disk cache looks for it
    }
    kernel_type = type(cls.__name__, (KernelType,), members)
    extending.register_model(kernel_type)(_Address)
    return kernel_type


class _Address(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kernel_type: KernelType) -> None:
        super().__init__(manager, kernel_type, _WORD.as_pointer())

    def from_argument(self, builder: Any, value: Any) -> Any:
        """Tell LLVM that it may read the words at any time, and so once before a loop."""
        if self.fe_type.size:
            value.attributes.add("noalias")
            value.attributes.dereferenceable, value.attributes.align = 8 * self.fe_type.size, 8
        return value


@extending.unbox(KernelType)
def _unbox(kernel_type: KernelType, pinned: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.long_as_voidptr(pinned)
    return extending.NativeValue(unboxer.builder.bitcast(address, _WORD.as_pointer()))


@extending.infer_getattr
class _FieldTypes(templates.AttributeTemplate):
    key = KernelType

    def generic_resolve(self, kernel_type: KernelType, name: str) -> Any:
        return kernel_type.members.get(name)


@extending.lower_getattr_generic(KernelType)
def _read_field(context: Any, builder: Any, kernel_type: KernelType, words: Any, name: str) -> Any:
    member = kernel_type.members[name]
    words = builder.gep(words, [_WORD(kernel_type.starts[name])], inbounds=True)
    if isinstance(member, KernelType):
        return words
    if isinstance(member, types.Array):
        return _read_array(context, builder, member, words)
    if member == types.none:
        return context.get_dummy_value()
    if member == types.float64:
        return _read_word(builder, words, 0, ir.DoubleType())
    return context.cast(builder, _read_word(builder, words, 0), types.int64, member)


def _read_array(context: Any, builder: Any, array_type: Any, words: Any) -> Any:
    """Numba's own record of an array in C order, which nothing owns."""
    model, item = context.data_model_manager[array_type], context.get_data_type(array_type.dtype)
    stride, count = _WORD(context.get_abi_sizeof(item)), _WORD(1)
    view = model.set(builder, model.get_value_type()(None), stride, "itemsize")
    view = model.set(builder, view, _read_word(builder, words, 0, item.as_pointer()), "data")
    for axis in reversed(range(array_type.ndim)):
        length = _read_word(builder, words, 1 + axis)
        length.set_metadata("range", builder.module.add_metadata([_WORD(0), _WORD(2**62)]))
        view = builder.insert_value(view, length, [model.get_field_position("shape"), axis])
        view = builder.insert_value(view, stride, [model.get_field_position("strides"), axis])
        stride, count = builder.mul(stride, length), builder.mul(count, length)
    return model.set(builder, view, count, "nitems")


def _read_word(builder: Any, words: Any, place: int, kind: Any = _WORD) -> Any:
    address = builder.gep(words, [_WORD(place)], inbounds=True)
    value = builder.load(builder.bitcast(address, kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value
