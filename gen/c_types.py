"""The types of a kernel's values."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Type:
    name: str  # in C
    element: "Type | None" = None  # what a pointer points to
    writable: bool = False


VOID, CONDITION, INDEX = Type("void"), Type("bool"), Type("size_t")
FLOAT, VECTOR = Type("float"), Type("vec")
FLOATS, OUTPUT = Type("const float *", FLOAT), Type("float *", FLOAT, writable=True)
OFFSETS = Type("const size_t *", INDEX)
ADDRESS = Type("uintptr_t")  # only a hint to the cache: it can be moved, but not read or compared
ADDRESSES = Type("const uintptr_t *", ADDRESS)
