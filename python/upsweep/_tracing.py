"""Values that record what a lambda does to them, by NumPy's rules for types and arithmetic."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeAlias

import numpy as np

from ._numbers import Formula, as_float, is_huge
from ._types import (
    BOOL,
    F16,
    F64,
    I8,
    I64,
    NAMES,
    NUMBERS,
    U8,
    U64,
    is_float,
    is_integer,
    is_signed,
    limits,
    number_type,
    promote,
    promote_weak,
    type_of,
    widened,
    width,
)

Operand: TypeAlias = "Traced | float | np.generic"
_OF_NUMPY = (np.generic, np.ndarray)


class Traced:
    """One step of a lambda. A weak one comes from a Python number, and takes the type of what it meets.

    The detail of a `constant` is its number, and that of a `lookup` the `argument` that is its table. That
    of a weak `argument` is the types that its number must fit. An integer of more than 64 bits is `huge`: its detail
    is that integer, and its operand the nearest float. One that stands for a Python integer of `map` is `known`.
    """

    __slots__ = ("detail", "known", "opcode", "operands", "type", "weak")

    def __init__(
        self, opcode: str, type_: int, operands: tuple["Traced", ...] = (), detail: Any = 0, weak: bool = False
    ) -> None:
        self.opcode = opcode
        self.type = type_
        self.operands = operands
        self.detail = detail
        self.weak = weak
        self.known: tuple[Arguments, int] | None = None

    def __repr__(self) -> str:
        return f"<traced {NAMES[self.type]}>"

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a traced value is not known until the kernel runs, so if, and, or, not, min and max cannot test it\n"
            "Fix: use up.where(condition, a, b), the operators & | ~, up.minimum and up.maximum."
        )

    def __index__(self) -> NoReturn:
        raise TypeError(
            "a traced value is not known until the kernel runs, so it is no Python number\n"
            "Fix: use up.cast and functions such as up.exp; to look up a table, pass it as an argument of up.map."
        )

    __float__ = __index__

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        self.__index__()

    def __iter__(self) -> NoReturn:
        raise TypeError(f"an element of {NAMES[self.type]} has no fields\nFix: pass a tuple of arrays to get a record.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method != "__call__" or keywords or ufunc.__name__ not in UFUNCS:
            raise TypeError(f"numpy.{ufunc.__name__} cannot be traced\nFix: build it from the functions of upsweep.")
        return UFUNCS[ufunc.__name__](*inputs)

    def __array_function__(self, function: Any, _: Any, inputs: Any, keywords: Any) -> Any:
        if function is np.clip:
            ends = [keywords.pop(f"a_{end}", keywords.pop(end, None)) for end in ("min", "max")]
            inputs = (*inputs, *ends[len(inputs) - 1 :])
        return self.__array_ufunc__(function, "__call__", *inputs, **keywords)

    def __getitem__(self, index: Operand) -> "Traced":
        position = traced(index)
        if self.opcode != "argument" or not is_integer(position.type):
            raise TypeError(
                f"{self!r} is indexed with {position!r}\nFix: index an argument of up.map, with an integer."
            )
        return Traced("lookup", self.type, (position,), self)

    def __neg__(self) -> "Traced":
        return exact(operator.neg, partial(unary, "negate"))(self)

    def __pos__(self) -> "Traced":
        return self

    def __abs__(self) -> "Traced":
        return absolute(self)

    def __invert__(self) -> "Traced":
        return exact(operator.invert, partial(unary, "not"))(self)

    def __hash__(self) -> int:
        return id(self)


def traced(value: Any) -> Traced:
    if isinstance(value, Traced):
        return value
    if isinstance(value, _OF_NUMPY) and value.ndim == 0:
        return Traced("constant", type_of(value.dtype), detail=value.item())
    if is_huge(value):
        return Traced("huge", I64, (traced(as_float(value)),), value, weak=True)
    if isinstance(value, NUMBERS):
        return Traced("constant", number_type(value), detail=value, weak=not isinstance(value, bool))
    raise TypeError(
        f"a lambda uses a {type(value).__name__} as a number\nFix: pass arrays and scalars as arguments of up.map."
    )


class Arguments:
    """The arguments of one `map`, and after them the results of its arithmetic on Python integers alone.

    Python does that arithmetic, as it would if the lambda were given NumPy's arrays, and the kernel gets the results.
    """

    def __init__(self) -> None:
        self.fields: list[Any] = []
        self.operands: list[Traced] = []
        self.formulas: list[Formula] = []

    def add(self, number: Any) -> Traced:
        given = as_float(number) if is_huge(number) else number
        type_ = number_type(given)
        operand = Traced("argument", type_, (), 0, type_ != BOOL)
        self.fields.append(number)
        self.operands.append(operand)
        if given is not number:
            operand = Traced("huge", I64, (operand,), number, weak=True)
        if type(number) is int:
            operand.known = (self, len(self.fields) - 1)
        return operand


def exact(of_python: Callable[..., Any], of_traced: Callable[..., Traced]) -> Callable[..., Traced]:
    """An operator that leaves Python integers to Python."""

    def operate(*operands: Any) -> Traced:
        arguments = None
        sources: list[tuple[int | None, int]] = []
        for each in operands:
            if type(each) is int:
                sources.append((None, each))
            elif type(each) is Traced and each.known and arguments in (None, each.known[0]):
                arguments = each.known[0]
                sources.append((each.known[1], 0))
            else:
                return of_traced(*operands)
        if arguments is None:
            return of_traced(*operands)
        formula = Formula(of_python, sources)
        result = formula.result(arguments.fields)
        arguments.formulas.append(formula)
        operand = arguments.add(result)
        return of_traced(*operands) if result is False else operand

    return operate


def require_fit(number: Any, type_: int) -> None:
    if is_integer(type_) and isinstance(number, int) and number not in limits(type_):
        raise ValueError(f"{number} does not fit {NAMES[type_]}\nFix: convert what it meets to a wider type first.")


def convert(value: Traced, type_: int) -> Traced:
    if not value.weak:
        return value if value.type == type_ else Traced("cast", type_, (value,))
    if value.opcode == "huge":
        require_fit(value.detail, type_)
        return convert(value.operands[0], type_)
    if value.opcode == "constant":
        require_fit(value.detail, type_)
        return Traced("constant", type_, detail=value.detail)
    if value.opcode == "argument":
        value.detail = (*(value.detail or ()), type_)
    return Traced("cast", type_, (value,))


def common_type(*values: Traced) -> int:
    strong, weak = BOOL, BOOL
    for value in values:
        if not value.weak:
            strong = promote(strong, value.type)
        else:
            weak = max(weak, value.type)
    return promote_weak(strong, weak) if weak != BOOL else strong


def apply(opcode: str, type_: int, *operands: Traced) -> Traced:
    """The instruction in `type_`. A 16-bit float rounds after every step, as in NumPy."""
    if not (
        is_integer(type_) if opcode in _ON_INTEGERS else not is_float(type_) if opcode in _ON_BITS else type_ != BOOL
    ):
        raise TypeError(f"{opcode} does not take {NAMES[type_]}\nFix: convert with up.cast first.")
    wide = widened(type_)
    converted, weak = [], True
    for each in operands:
        converted.append(convert(convert(each, type_), wide))
        weak = weak and each.weak
    result = convert(Traced(opcode, wide, tuple(converted)), type_)
    result.weak = weak
    return result


_ON_BITS = {"and", "or", "xor", "not"}
_ON_INTEGERS = {"shift_left", "shift_right", "count_ones"}
_ON_BOOLS = {"add": "or", "max": "or", "mul": "and", "min": "and"}


def unary(opcode: str, value: Operand) -> Traced:
    operand = traced(value)
    return apply(opcode, operand.type, operand)


def binary(opcode: str, left: Operand, right: Operand) -> Traced:
    a, b = traced(left), traced(right)
    type_ = common_type(a, b)
    return apply(_ON_BOOLS.get(opcode, opcode) if type_ == BOOL else opcode, type_, a, b)


def real(opcode: str, *values: Operand) -> Traced:
    """A function of floats. Integers become the narrowest float that holds them."""
    operands = [traced(value) for value in values]
    return apply(opcode, promote(common_type(*operands), F16), *operands)


def absolute(value: Operand) -> Traced:
    x = traced(value)
    if x.known:
        return exact(abs, partial(unary, "abs"))(x)
    return unary("abs", x) if is_signed(x.type) or is_float(x.type) else x


def select(condition: Operand, left: Operand, right: Operand) -> Traced:
    a, b = traced(left), traced(right)
    type_ = common_type(a, b)
    return Traced("select", type_, (convert(traced(condition), BOOL), convert(a, type_), convert(b, type_)))


def compare(opcode: str, left: Operand, right: Operand) -> Traced:
    """Integers compare exactly, whatever their types."""
    a, b = traced(left), traced(right)
    type_ = common_type(a, b)
    if not is_float(type_) and "huge" in (a.opcode, b.opcode):
        # Doubling keeps it apart from the integers that round to it.
        a, b = (binary("mul", x.operands[0], 2) if x.opcode == "huge" else convert(x, F64) for x in (a, b))
        type_ = F64
    if not is_float(a.type) and not is_float(b.type):
        fits = is_integer(type_) and all(
            not x.weak or (x.opcode == "constant" and x.detail in limits(type_)) for x in (a, b)
        )
        type_ = type_ if fits else U8 if type_ == BOOL else U64 if U64 in (a.type, b.type) else I64
        if type_ == U64 and not fits:
            a, b = (Traced("cast", x.type, (x,)) for x in (a, b))
            unsigned = Traced(opcode, BOOL, (convert(a, U64), convert(b, U64)))
            signed = a if is_signed(a.type) else b
            if_negative = opcode == "not_equal" or (opcode != "equal" and signed is a)
            return select(compare("less", signed, 0), if_negative, unsigned)
    return Traced(opcode, BOOL, tuple(convert(convert(x, type_), widened(type_)) for x in (a, b)))


def _numbers(left: Operand, right: Operand) -> tuple[Traced, Traced]:
    """Both in their common type, which is not bool."""
    a, b = traced(left), traced(right)
    type_ = common_type(a, b) or I8
    return convert(a, type_), convert(b, type_)


def _weak_if(left: Operand, right: Operand, result: Traced) -> Traced:
    """What is made of Python numbers alone is one too."""
    return Traced("cast", result.type, (result,), weak=True) if traced(left).weak and traced(right).weak else result


def divide(left: Operand, right: Operand) -> Traced:
    a, b = traced(left), traced(right)
    type_ = common_type(a, b)
    return apply("div", type_ if is_float(type_) else F64, a, b)


def divide_with_remainder(left: Operand, right: Operand) -> tuple[Traced, Traced]:
    """Rounds towards minus infinity, so the remainder has the divisor's sign."""
    narrow = _numbers(left, right)
    a, b = (convert(x, widened(x.type)) for x in narrow)
    rest = binary("rem", a, b)
    overshot = binary(
        "and", compare("not_equal", rest, 0), binary("xor", compare("less", rest, 0), compare("less", b, 0))
    )
    remainder = select(overshot, binary("add", rest, b), rest)
    if is_float(a.type):
        exact = binary("sub", binary("div", binary("sub", a, rest), b), overshot)
        quotient = select(compare("equal", b, 0), binary("div", a, b), unary("rint", exact))
    else:
        quotient = binary("sub", binary("div", a, b), overshot)
    type_ = narrow[0].type
    return _weak_if(left, right, convert(quotient, type_)), _weak_if(left, right, convert(remainder, type_))


def power(left: Operand, right: Operand) -> Traced:
    base, exponent = _numbers(left, right)
    known = traced(right).detail if traced(right).opcode == "constant" else None
    if is_float(base.type):
        return _weak_if(left, right, binary("mul", base, base) if known == 2 else binary("pow", base, exponent))
    if known is not None and known < 0:
        raise ValueError(f"an integer is raised to the power {known}\nFix: up.cast it to a float first.")
    result = convert(traced(1), base.type)
    if known is None:  # NumPy refuses a negative one, which a kernel cannot. The true result is truncated.
        result = select(binary("and", compare("less", exponent, 0), compare("not_equal", absolute(base), 1)), 0, result)
    for bit in range(width(base.type) if known is None else int(known).bit_length()):
        odd = binary("and", binary("shift_right", exponent, bit), 1)
        result, base = select(odd, binary("mul", result, base), result), binary("mul", base, base)
    return _weak_if(left, right, result)


def shift(opcode: str, left: Operand, right: Operand) -> Traced:
    """A count past the width shifts every bit out."""
    value, count = _numbers(left, right)
    shifted = binary(opcode, value, count)
    emptied = binary(opcode, binary(opcode, value, width(value.type) - 1), 1)
    return _weak_if(left, right, select(compare("less", convert(count, U64), width(value.type)), shifted, emptied))


UFUNCS: dict[str, Callable[..., Any]] = {}


def reflected(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: function(b, a)


def _define_operators() -> None:
    def using(function: Callable[[str, Operand, Operand], Traced], opcode: str) -> Callable[[Operand, Operand], Traced]:
        return lambda a, b: function(opcode, a, b)

    operators: dict[tuple[str, str], Callable[[Operand, Operand], Any]] = {
        ("add", "add"): using(binary, "add"),
        ("sub", "subtract"): using(binary, "sub"),
        ("mul", "multiply"): using(binary, "mul"),
        ("truediv", "divide"): divide,
        ("floordiv", "floor_divide"): lambda a, b: divide_with_remainder(a, b)[0],
        ("mod", "remainder"): lambda a, b: divide_with_remainder(a, b)[1],
        ("divmod", "divmod"): lambda a, b: (UFUNCS["floor_divide"](a, b), UFUNCS["remainder"](a, b)),
        ("pow", "power"): power,
        ("and", "bitwise_and"): using(binary, "and"),
        ("or", "bitwise_or"): using(binary, "or"),
        ("xor", "bitwise_xor"): using(binary, "xor"),
        ("lshift", "left_shift"): using(shift, "shift_left"),
        ("rshift", "right_shift"): using(shift, "shift_right"),
        ("eq", "equal"): using(compare, "equal"),
        ("ne", "not_equal"): using(compare, "not_equal"),
        ("lt", "less"): using(compare, "less"),
        ("le", "less_equal"): using(compare, "less_equal"),
        ("gt", "greater"): reflected(using(compare, "less")),
        ("ge", "greater_equal"): reflected(using(compare, "less_equal")),
    }
    for (method, ufunc), function in operators.items():
        if hasattr(operator, f"__i{method}__"):  # This leaves out the comparisons, which are exact anyway.
            function = exact(getattr(operator, f"__{method}__"), function)
        UFUNCS[ufunc] = function
        setattr(Traced, f"__{method}__", function)
        if hasattr(int, f"__r{method}__"):
            setattr(Traced, f"__r{method}__", reflected(function))


_define_operators()
