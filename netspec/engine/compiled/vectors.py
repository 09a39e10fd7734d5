"""The language of `ops.tracing` for LLVM vectors, so that every op compiles to vector instructions.

numba leaves `exp`, `log`, `tanh` and `sin` as one library call per element, so they are spelled out here.
They are right to a few units in the last place and keep infinities and NaN; results too small for a normal
float become zero.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial, reduce
from itertools import chain, zip_longest
from math import comb, factorial, frexp, inf, log, nan, pi, sqrt
from typing import Any, NamedTuple

from llvmlite import ir

from netspec.ops import series
from netspec.ops.tracing import Primitives, trace

Value = Any  # an LLVM value

_PI = Fraction("3.14159265358979323846264338327950288419716939937510")
_LOG_2 = Fraction("0.69314718055994530941723212145817656807550013436026")


class Format(NamedTuple):
    bits: int
    fraction: int  # bits
    offset: int  # of the exponent
    exp_range: tuple[float, float]  # just past where exp reaches zero and infinity
    exp_degree: int
    log_terms: int
    sin_terms: int
    short: int  # a number of so many bits, times a whole number with the rest, is exact


_FORMATS = {
    "double": Format(64, 52, 1023, (-708.4, 710.0), 6, 10, 11, 32),
    "float": Format(32, 23, 127, (-87.4, 88.9), 3, 5, 7, 12),
}


def _pieces(number: Fraction, bits: int, count: int) -> list[float]:
    """Floats that add up to `number`. All but the last have so few `bits` that their multiples are exact."""
    if count == 1:
        return [float(number)]
    unit = Fraction(2) ** (frexp(number)[1] - bits)
    head = round(number / unit) * unit
    return [float(head), *_pieces(number - head, bits, count - 1)]


def is_product(value: Value) -> bool:
    return isinstance(value, ir.Instruction) and value.opname == "fmul"


class Vectors:
    """Emits arithmetic on one vector type."""

    flags: tuple[str, ...] = ("contract",)  # LLVM may also fuse products and sums that were emitted apart

    def __init__(self, builder: Any, vector: Any) -> None:
        self.builder, self.vector = builder, vector
        self.format = _FORMATS[str(vector.element)]
        self.whole = ir.VectorType(ir.IntType(self.format.bits), vector.count)
        self._constants: dict[float, Value] = {}
        self._exponents: dict[int, Value] = {}

    def primitives(self) -> Primitives:
        builder = self.builder
        comparisons = {"greater": ">", "greater_equal": ">=", "less": "<", "less_equal": "<=", "equal": "=="}
        own = ("constant", "add", "subtract", "multiply", "divide", "minimum", "maximum", "sign")
        return {
            **{name: getattr(self, name) for name in (*own, "exp", "log", "log1p", "tanh")},
            **{name: partial(builder.fcmp_ordered, symbol) for name, symbol in comparisons.items()},
            **{name: partial(self._wave, name) for name in ("sin", "cos")},
            "arctan": lambda x: trace(self.primitives(), series.arctan, x),
            "sqrt": partial(self.call, "sqrt"),
            "absolute": partial(self.call, "fabs"),
            "negative": builder.fneg,
            "square": lambda x: self.multiply(x, x),
            "bitwise_and": builder.and_,
            "bitwise_or": builder.or_,
            "where": builder.select,
        }

    def constant(self, number: float) -> Value:
        """The same object for the same number."""
        if number not in self._constants:
            lanes = [ir.Constant(self.vector.element, number)] * self.vector.count
            self._constants[number] = ir.Constant(self.vector, lanes)
        return self._constants[number]

    def integer(self, number: int) -> Value:
        return ir.Constant(self.whole, [ir.Constant(self.whole.element, number)] * self.vector.count)

    def spread(self, scalar: Value) -> Value:
        index = ir.IntType(32)
        one = self.builder.insert_element(ir.Constant(self.vector, ir.Undefined), scalar, index(0))
        return self.builder.shuffle_vector(
            one, one, ir.Constant(ir.VectorType(index, self.vector.count), None)
        )

    def call(self, name: str, *values: Value) -> Value:
        kind, module = values[0].type, self.builder.module
        full, signature = (
            f"llvm.{name}.v{kind.count}f{self.format.bits}",
            ir.FunctionType(kind, [kind] * len(values)),
        )
        return self.builder.call(module.globals.get(full) or ir.Function(module, signature, full), values)

    def add(self, a: Value, b: Value) -> Value:
        for product, other in ((b, a), (a, b)):
            if is_product(product):
                return self.call("fmuladd", *product.operands, other)
        return self.builder.fadd(a, b, flags=self.flags)

    def subtract(self, a: Value, b: Value) -> Value:
        if is_product(b):
            return self.add(a, self.multiply(self.builder.fneg(b.operands[0]), b.operands[1]))
        if is_product(a):
            return self.add(a, self.builder.fneg(b))
        return self.builder.fsub(a, b, flags=self.flags)

    def multiply(self, a: Value, b: Value) -> Value:
        return self.builder.fmul(a, b, flags=self.flags)

    def divide(self, a: Value, b: Value) -> Value:
        """`exp` is itself a quotient, so a / (c + exp(x)), as in a sigmoid, takes a single division."""
        if isinstance(b, ir.Instruction) and b.opname == "fadd" and id(b.operands[1]) in self._exponents:
            power, above, below = self._exp_quotient(self._exponents[id(b.operands[1])])
            a, b = self.multiply(a, below), self.multiply(b.operands[0], below)
            b = self.add(self.multiply(power, above), b)
        return self.builder.fdiv(a, b)

    def _choose(self, a: Value, symbol: str, b: Value, then: Value, otherwise: Value) -> Value:
        return self.builder.select(self.builder.fcmp_ordered(symbol, a, b), then, otherwise)

    def _extreme(self, symbol: str, a: Value, b: Value) -> Value:
        """As numpy's `minimum` and `maximum`, NaN on either side gives NaN."""
        chosen = self._choose(b, symbol, a, b, a)
        return chosen if isinstance(b, ir.Constant) else self._choose(b, "==", b, chosen, b)

    def minimum(self, a: Value, b: Value) -> Value:
        return self._extreme("<", a, b)

    def maximum(self, a: Value, b: Value) -> Value:
        return self._extreme(">", a, b)

    def sign(self, x: Value) -> Value:
        zero = self.constant(0)
        return self._choose(x, ">", zero, self.constant(1), self._choose(x, "<", zero, self.constant(-1), x))

    def reduce(self, x: Value, combine: Any) -> Value:
        """One scalar from all the lanes, by halving."""
        while (count := x.type.count // 2) > 0:
            x = combine(self.part(x, 0, count), self.part(x, count, count))
        return self.builder.extract_element(x, ir.IntType(32)(0))

    def part(self, x: Value, first: int, count: int) -> Value:
        return self._picked(x, x, range(first, first + count))

    def _picked(self, a: Value, b: Value, lanes: Sequence[int]) -> Value:
        return self.builder.shuffle_vector(
            a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
        )

    def joined(self, parts: Sequence[Value]) -> Value:
        """Vectors of one length, end to end."""
        count, parts = sum(part.type.count for part in parts), list(parts)
        while len(parts) > 1:
            pairs = zip_longest(parts[::2], parts[1::2], fillvalue=parts[-1])
            parts = [self._picked(a, b, range(2 * a.type.count)) for a, b in pairs]
        return self.part(parts[0], 0, count)

    def dealt(self, x: Value, hands: int) -> list[Value]:
        """The lanes dealt out in turn to so many vectors, a power of two."""
        if hands == 1:
            return [x]
        even, odd = (self.dealt(self._picked(x, x, range(at, x.type.count, 2)), hands // 2) for at in (0, 1))
        return list(chain.from_iterable(zip(even, odd, strict=True)))

    def _unzipped(self, parts: Sequence[Value], level: int) -> list[list[Value]]:
        """The even and the odd lanes of each pair of vectors, as one level of a transposition.

        Shuffles within 128 bits are the quickest. So the first levels stay there, and later ones move whole pieces.
        """
        count = parts[0].type.count
        piece = min(128 // self.format.bits, count)
        unit, span = (1, piece) if 2**level < piece else (piece, count)
        even = [
            start + second + at + lane
            for start in range(0, count, span)
            for second in (0, count)
            for at in range(0, span, 2 * unit)
            for lane in range(unit)
        ]
        return [
            [self._picked(a, b, [lane + side for lane in even]) for side in (0, unit)]
            for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]

    def transposed(self, rows: Sequence[Value]) -> Sequence[Value]:
        """Of a square, whose side is a power of two."""
        for level in range(len(rows).bit_length() - 1):
            pairs = self._unzipped(rows, level)
            rows = [pair[side] for side in (0, 1) for pair in pairs]
        return rows

    def totals(self, parts: Sequence[Value]) -> Value:
        """Each lane is the sum across one of the parts, which are as many as the lanes."""
        for level in range(len(parts).bit_length() - 1):
            parts = [self.add(*pair) for pair in self._unzipped(parts, level)]
        return parts[0]

    def add_products(self, a: Value, b: Value, count: int, *before: Value) -> Value:
        """a·b narrowed to `count` lanes by fused multiply-adds, and added to what came `before`."""
        firsts = range(0, self.vector.count, count)
        products = (self.multiply(self.part(a, at, count), self.part(b, at, count)) for at in firsts)
        return reduce(self.add, chain(before, products))

    def _polynomial(self, x: Value, coefficients: list[float]) -> Value:
        """Σ c[k]·x^k."""
        total = self.constant(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            total = self.add(self.multiply(total, x), self.constant(coefficient))
        return total

    def _nearest(self, x: Value, plus: int = 0) -> tuple[Value, Value]:
        """x rounded to a whole number k; and an integer whose lowest bits are those of k + `plus`."""
        rounder = self.constant(1.5 * 2**self.format.fraction + plus)
        rounded = self.add(x, rounder)
        return self.subtract(rounded, rounder), self.builder.bitcast(rounded, self.whole)

    def _remainder(self, x: Value, k: Value, period: Fraction, pieces: int) -> Value:
        for piece in _pieces(period, self.format.short, pieces):
            x = self.add(x, self.multiply(k, self.constant(-piece)))
        return x

    def _split_exp(self, x: Value, factor: int = 1, shift: int = 0) -> tuple[Value, Value, Value, Value]:
        """2^(k + shift), r, even and odd, where exp(factor·x) = 2^k · (even + r·odd) / (even - r·odd).

        The quotient is Padé's approximant of exp(factor·r), where r is what is left of x.
        """
        if isinstance(x, ir.Instruction) and x.opname == "fneg":
            return self._split_exp(x.operands[0], -factor, shift)
        form, constant, n = self.format, self.constant, self.format.exp_degree
        low, high = sorted(end / factor for end in form.exp_range)
        r = self.minimum(self.maximum(x, constant(low)), constant(high))
        k, bits = self._nearest(self.multiply(r, constant(factor / log(2))), form.offset + shift)
        whole = self.builder.bitcast(self.builder.shl(bits, self.integer(form.fraction)), self.vector)
        r = self._remainder(r, k, _LOG_2 / factor, 2)
        terms = [comb(n, j) / comb(2 * n, j) / factorial(j) * factor**j for j in range(n + 1)]
        square = self.multiply(r, r)
        return whole, r, self._polynomial(square, terms[::2]), self._polynomial(square, terms[1::2])

    def _exp_quotient(self, x: Value, shift: int = 0) -> tuple[Value, Value, Value]:
        whole, r, even, odd = self._split_exp(x, 1, shift)
        odd = self.multiply(r, odd)
        return whole, self.add(even, odd), self.subtract(even, odd)

    def exp(self, x: Value) -> Value:
        half, above, below = self._exp_quotient(x, -1)  # 2^k itself may be past the largest float
        value = self.builder.fdiv(self.multiply(half, self.add(above, above)), below)
        self._exponents[id(value)] = x
        return value

    def tanh(self, x: Value) -> Value:
        """(1 - e) / (1 + e) for e = exp(-2|x|), arranged to keep its digits near zero."""
        whole, r, even, odd = self._split_exp(self.call("fabs", x), -2)
        less, more = self.subtract(self.constant(1), whole), self.add(self.constant(1), whole)
        odd = self.multiply(r, odd)
        above = self.subtract(self.multiply(even, less), self.multiply(odd, more))
        below = self.subtract(self.multiply(even, more), self.multiply(odd, less))
        return self.call("copysign", self.builder.fdiv(above, below), x)

    def _wave(self, name: str, x: Value) -> Value:
        """sin x = ±sin r for x = k·π + r, and cos x for x = (k - ½)·π + r. A huge x is left to the C library."""
        builder, form, constant = self.builder, self.format, self.constant
        coordinate = constant(0.5 if name == "cos" else 0)
        k, bits = self._nearest(self.add(self.multiply(x, constant(1 / pi)), coordinate))
        r = self._remainder(x, self.subtract(k, coordinate), _PI, 4)
        terms = [(-1) ** n / factorial(2 * n + 1) for n in range(form.sin_terms)]
        sine = self.multiply(self._polynomial(self.multiply(r, r), terms), r)
        sine = self.maximum(self.minimum(sine, constant(1)), constant(-1))
        signed = builder.xor(
            builder.bitcast(sine, self.whole), builder.shl(bits, self.integer(form.bits - 1))
        )
        near, before = builder.bitcast(signed, self.vector), builder.block
        huge = builder.fcmp_ordered(">", self.call("fabs", x), constant(2.0 ** (form.fraction - form.short)))
        lanes = ir.IntType(self.vector.count)
        with builder.if_then(
            builder.icmp_unsigned("!=", builder.bitcast(huge, lanes), lanes(0)), likely=False
        ):
            far, inside = builder.select(huge, self.call(name, x), near), builder.block
        value = builder.phi(self.vector)
        value.add_incoming(near, before)
        value.add_incoming(far, inside)
        return value

    def log(self, x: Value) -> Value:
        """x = 2^k·m with m near 1, and log m = 2·atanh((m - 1) / (m + 1))."""
        builder, form, constant = self.builder, self.format, self.constant
        tiny = builder.fcmp_ordered("<", x, constant(2.0 ** (1 - form.offset)))
        normal = builder.select(tiny, self.multiply(x, constant(2.0**form.fraction)), x)
        root_half, one = (builder.bitcast(constant(c), self.whole) for c in (sqrt(0.5), 1))
        bits = builder.add(builder.bitcast(normal, self.whole), builder.sub(one, root_half))
        fraction = builder.and_(bits, self.integer(2**form.fraction - 1))
        m = builder.bitcast(builder.add(fraction, root_half), self.vector)
        # Planting the exponent in the lowest bits of a big float converts it without a 64-bit instruction.
        big = 2.0**form.fraction
        planted = builder.or_(
            builder.lshr(bits, self.integer(form.fraction)), builder.bitcast(constant(big), self.whole)
        )
        zero_at = builder.select(
            tiny, constant(big + form.offset + form.fraction), constant(big + form.offset)
        )
        k = self.subtract(builder.bitcast(planted, self.vector), zero_at)
        s = builder.fdiv(self.subtract(m, constant(1)), self.add(m, constant(1)))
        series = self._polynomial(self.multiply(s, s), [2 / (2 * n + 1) for n in range(form.log_terms)])
        usual = self.add(self.multiply(series, s), self.multiply(k, constant(log(2))))
        unusual = self._choose(x, "==", constant(0), constant(-inf), constant(nan))
        return self._choose(x, ">", constant(0), self._choose(x, "<", constant(inf), usual, x), unusual)

    def log1p(self, x: Value) -> Value:
        """For 0 <= x <= 1, as the ops use it: log(1 + x), plus what rounding 1 + x lost."""
        rounded = self.add(x, self.constant(1))
        lost = self.subtract(x, self.subtract(rounded, self.constant(1)))
        return self.add(self.log(rounded), self.builder.fdiv(lost, rounded))
