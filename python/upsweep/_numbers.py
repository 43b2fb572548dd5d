"""Python's own integers in a lambda, which have any size, and which Python computes with."""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

# No float is as large as 2 to this power, so nothing can be done with an integer that is far larger.
_MOST_BITS = 4096
_ON_SYMBOLS = (operator.add, operator.sub, operator.mul, operator.neg)


def is_huge(number: Any) -> bool:
    """Whether it is an integer that no type of 64 bits holds."""
    return isinstance(number, int) and not -(2**63) <= number < 2**64


def is_symbolic(number: Any) -> bool:
    """Whether it is an integer that PyTorch's compiler has left open, such as a length."""
    return type(number).__name__ == "SymInt"


def is_symbolic_float(number: Any) -> bool:
    return type(number).__name__ == "SymFloat"


def tensor_of(number: Any, device: Any = None) -> Any:
    """Gives a number as a tensor of 64 bits. torch.tensor would tie a graph to the present value of a symbol."""
    torch = sys.modules["torch"]
    dtype = torch.float64 if isinstance(number, float) or is_symbolic_float(number) else torch.int64
    return torch.ones((), dtype=dtype, device=device) * number


def is_one(length: Any) -> bool:
    """A symbol is not compared, which would tie a graph to its value."""
    return type(length) is int and length == 1


def plain_number(value: Any) -> Any:
    """A member of an IntEnum, or of another subclass of int, counts as its integer."""
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value


def as_float(number: int) -> float:
    return float(number) if number.bit_length() < 1024 else math.inf if number > 0 else -math.inf


def kind_of(number: Any) -> object:
    """All that a trace knows of a number."""
    return type(number), is_huge(number), isinstance(number, int | float) and number >= 2**63


class Formula(NamedTuple):
    """Gives an integer from arguments. Each source is the position of one, or else None and a constant."""

    function: Callable[..., Any]
    sources: list[tuple[int | None, int]]

    def result(self, arguments: Sequence[Any]) -> Any:
        """False where Python has none. The lambda may not be going to use it, so the kernel's own rules then apply."""
        numbers = [constant if position is None else arguments[position] for position, constant in self.sources]
        if any(map(is_symbolic, numbers)):
            if self.function is operator.truediv:
                return False
            if self.function in _ON_SYMBOLS:
                return self.function(*numbers)
            numbers = list(map(int, numbers))  # The graph is held to their present values.
        base, count = numbers[0], numbers[-1]
        growth = (
            abs(base).bit_length() - 1
            if self.function is operator.pow
            else self.function is operator.lshift and base != 0
        )
        if growth > 0 and growth * count > _MOST_BITS:
            raise ValueError(
                f"a lambda makes an integer of over {_MOST_BITS} bits from {base} and {count}\n"
                "Fix: pass floats, or NumPy's integers, which wrap."
            )
        try:
            return self.function(*numbers)
        except (ArithmeticError, ValueError):
            return False
