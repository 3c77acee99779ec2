"""Writes the `.mlir` text of a workload, with static or dynamic shapes."""

import math
import struct
from collections.abc import Container, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    value: int
    ssa: str | None = None
    """The value that holds the size at run time, when the type does not."""


@dataclass(frozen=True)
class Tensor:
    name: str
    sizes: tuple[Size, ...]
    element: str

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(size.value for size in self.sizes)

    @property
    def type(self) -> str:
        sizes = "".join("?x" if size.ssa else f"{size.value}x" for size in self.sizes)
        return f"tensor<{sizes}{self.element}>"


def operands(tensors: Sequence[Tensor]) -> str:
    return f"{', '.join(t.name for t in tensors)} : {', '.join(t.type for t in tensors)}"


def indexing_maps(subscripts: str) -> tuple[str, list[str]]:
    """The maps of an einsum string, and its loops: the output's, then the reduced ones."""
    inputs, output = subscripts.split("->")
    loops = list(dict.fromkeys(output + inputs.replace(",", "")))
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(s)})>" for s in [*inputs.split(","), output])
    return f"indexing_maps = [{', '.join(maps)}]", loops


class Function:
    """The function `main`, one statement at a time."""

    def __init__(self, dynamic: bool = False) -> None:
        self.dynamic = dynamic
        self.arguments: list[Tensor] = []
        self.lines: list[str] = []

    def emit(self, text: str) -> str:
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def argument(self, shape: Sequence[int], element: str = "f32", fixed: Container[int] = ()) -> Tensor:
        """The axes in `fixed`, and those of size one, are static in a dynamic function too."""
        name = f"%arg{len(self.arguments)}"
        free = [self.dynamic and axis not in fixed and n != 1 for axis, n in enumerate(shape)]
        typed = Tensor(name, tuple(Size(n, "?" if f else None) for n, f in zip(shape, free)), element)
        sizes = tuple(
            Size(n, self.emit(f"tensor.dim {name}, {self.constant(axis, 'index')} : {typed.type}"))
            if free[axis]
            else Size(n)
            for axis, n in enumerate(shape)
        )
        self.arguments.append(Tensor(name, sizes, element))
        return self.arguments[-1]

    def constant(self, value: float, element: str = "f32") -> str:
        if math.isinf(value):
            literal = "0x" + struct.pack({"f32": ">f", "f64": ">d"}[element], value).hex().upper()
        else:
            literal = str(int(value)) if element.startswith("i") else f"{value:.9e}"
        return self.emit(f"arith.constant {literal} : {element}")

    def as_float(self, size: Size) -> str:
        if not size.ssa:
            return self.constant(size.value)
        integer = self.emit(f"arith.index_cast {size.ssa} : index to i64")
        return self.emit(f"arith.sitofp {integer} : i64 to f32")

    def derived(self, size: Size, offset: int, divisor: int = 1) -> Size:
        """The size `(size + offset) // divisor`."""
        text = f"affine.apply affine_map<()[n] -> ((n + {offset}) floordiv {divisor})>()[{size.ssa}]"
        return Size((size.value + offset) // divisor, self.emit(text) if size.ssa else None)

    def empty(self, sizes: Sequence[Size], element: str = "f32") -> Tensor:
        dynamic = ", ".join(size.ssa for size in sizes if size.ssa)
        tensor_type = Tensor("", tuple(sizes), element).type
        return Tensor(self.emit(f"tensor.empty({dynamic}) : {tensor_type}"), tuple(sizes), element)

    def filled(self, sizes: Sequence[Size], value: float = 0, element: str = "f32") -> Tensor:
        scalar, out = self.constant(value, element), self.empty(sizes, element)
        return self.like(out, f"linalg.fill ins({scalar} : {element}) outs({operands([out])}) -> {out.type}")

    def like(self, model: Tensor, text: str) -> Tensor:
        return Tensor(self.emit(text), model.sizes, model.element)

    def named(self, op: str, inputs: Sequence[Tensor], out: Tensor) -> Tensor:
        """`op` is the name, with any attributes."""
        return self.like(out, f"{op} ins({operands(inputs)}) outs({operands([out])}) -> {out.type}")

    def generic(self, subscripts: str, inputs: Sequence[Tensor], out: Tensor, *body: str) -> Tensor:
        """In `body` the inputs are %a, %b, ... and the output is %o. Line n defines %vn; the last yields."""
        maps, loops = indexing_maps(subscripts)
        kinds = ", ".join('"parallel"' if n < len(out.sizes) else '"reduction"' for n in range(len(loops)))
        scalars = [f"%{letter}: {t.element}" for letter, t in zip("abcdefg", inputs)]
        lines = [
            f"linalg.generic {{{maps}, iterator_types = [{kinds}]}}",
            f"    ins({operands(inputs)}) outs({operands([out])}) {{",
            f"^bb0({', '.join(scalars)}, %o: {out.element}):",
            *(f"  %v{n} = {line} : {out.element}" for n, line in enumerate(body)),
            f"  linalg.yield %v{len(body) - 1} : {out.element}",
            f"}} -> {out.type}",
        ]
        return self.like(out, "\n  ".join(lines))

    def text(self, result: Tensor) -> str:
        arguments = ", ".join(f"{a.name}: {a.type}" for a in self.arguments)
        body = "".join(f"  {line}\n" for line in [*self.lines, f"return {operands([result])}"])
        return f"func.func @main({arguments}) -> {result.type} {{\n{body}}}\n"
