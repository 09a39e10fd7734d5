"""The language of `ops.tracing` for LLVM vectors, so that every op compiles to vector instructions.

numba leaves `exp`, `log` and `tanh` as one library call per element, so they are spelled out here. They
are right to a few units in the last place and keep infinities and NaN; results too small for a normal
float become zero.
"""

from functools import cache, partial
from math import factorial, inf, log, nan, sqrt
from typing import Any, NamedTuple

from llvmlite import ir
from numpy.polynomial import Chebyshev, Polynomial

from netspec.ops.tracing import Language

Value = Any  # an LLVM value


class Format(NamedTuple):
    bits: int
    fraction: int  # bits
    offset: int  # of the exponent
    exp_range: tuple[float, float]  # just past where exp reaches zero and infinity
    exp_terms: int
    log_terms: int
    ln2_head: float  # the leading bits of ln 2, so that multiples of it are exact
    ln2_tail: float


_FORMATS = {
    "double": Format(64, 52, 1023, (-708.4, 710.0), 11, 10, 0.6931471803691238, 1.9082149292705877e-10),
    "float": Format(32, 23, 127, (-87.4, 88.9), 6, 5, 0.693359375, -2.1219444005469057e-4),
}
_FUSE = ("contract",)


@cache
def _exp_series(terms: int) -> list[float]:
    """2·(exp(r) - 1) / r for |r| <= ½ ln 2: a long Taylor series, less its last Chebyshev terms."""
    series = Polynomial([2 / factorial(n) for n in range(1, terms + 5)])
    for degree in range(terms + 3, terms - 1, -1):
        last = Chebyshev.basis(degree, [-log(2) / 2, log(2) / 2]).convert(kind=Polynomial)
        series = (series - last * (series.coef[degree] / last.coef[degree])).truncate(degree)
    return [float(c) for c in series.coef]


class Vectors:
    """Emits arithmetic on one vector type."""

    def __init__(self, builder: Any, vector: Any) -> None:
        self.builder, self.vector = builder, vector
        self.format = _FORMATS[str(vector.element)]
        self.whole = ir.VectorType(ir.IntType(self.format.bits), vector.count)

    def language(self) -> Language:
        builder = self.builder
        comparisons = {"greater": ">", "greater_equal": ">=", "less": "<", "less_equal": "<=", "equal": "=="}
        own = ("constant", "add", "subtract", "multiply", "minimum", "maximum", "sign", "exp", "log", "log1p")
        return {
            **{name: getattr(self, name) for name in (*own, "tanh")},
            **{name: partial(builder.fcmp_ordered, symbol) for name, symbol in comparisons.items()},
            **{name: partial(self.call, name) for name in ("sqrt", "sin", "cos")},
            "absolute": partial(self.call, "fabs"),
            "divide": builder.fdiv,
            "negative": builder.fneg,
            "square": lambda x: self.multiply(x, x),
            "bitwise_and": builder.and_,
            "bitwise_or": builder.or_,
            "where": builder.select,
        }

    def constant(self, number: float) -> Value:
        return ir.Constant(self.vector, [ir.Constant(self.vector.element, number)] * self.vector.count)

    def integer(self, number: int) -> Value:
        return ir.Constant(self.whole, [ir.Constant(self.whole.element, number)] * self.vector.count)

    def spread(self, scalar: Value) -> Value:
        index = ir.IntType(32)
        one = self.builder.insert_element(ir.Constant(self.vector, ir.Undefined), scalar, index(0))
        return self.builder.shuffle_vector(
            one, one, ir.Constant(ir.VectorType(index, self.vector.count), None)
        )

    def call(self, name: str, *values: Value) -> Value:
        full = f"llvm.{name}.v{self.vector.count}f{self.format.bits}"
        module = self.builder.module
        signature = ir.FunctionType(self.vector, [self.vector] * len(values))
        return self.builder.call(module.globals.get(full) or ir.Function(module, signature, full), values)

    def add(self, a: Value, b: Value) -> Value:
        return self.builder.fadd(a, b, flags=_FUSE)

    def subtract(self, a: Value, b: Value) -> Value:
        return self.builder.fsub(a, b, flags=_FUSE)

    def multiply(self, a: Value, b: Value) -> Value:
        return self.builder.fmul(a, b, flags=_FUSE)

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
        lanes = ir.Constant(ir.VectorType(ir.IntType(32), count), list(range(first, first + count)))
        return self.builder.shuffle_vector(x, x, lanes)

    def add_products(self, total: Value, a: Value, b: Value) -> Value:
        """Add a·b to a narrower total, a piece at a time, as fused multiply-adds."""
        count = total.type.count
        for first in range(0, self.vector.count, count):
            total = self.add(total, self.multiply(self.part(a, first, count), self.part(b, first, count)))
        return total

    def _polynomial(self, x: Value, coefficients: list[float]) -> Value:
        """Σ c[k]·x^k. One row alone waits on each result, so it takes Estrin's shorter chain, not Horner's."""
        terms = [self.constant(c) for c in coefficients]
        while self.vector.count == 1 and len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd = terms[-1:] if len(terms) % 2 else []
            terms, x = [self.add(a, self.multiply(b, x)) for a, b in pairs] + odd, self.multiply(x, x)
        total = terms.pop()
        while terms:
            total = self.add(self.multiply(total, x), terms.pop())
        return total

    def _split_exp(self, x: Value) -> tuple[Value, Value]:
        """Half of 2^k, and 2·(exp(r) - 1), where x = k·ln 2 + r. The half lets k reach past the largest float."""
        form, constant = self.format, self.constant
        x = self.minimum(self.maximum(x, constant(form.exp_range[0])), constant(form.exp_range[1]))
        # Adding this leaves round(x / ln 2) + offset - 1 in the lowest bits.
        rounder = constant(1.5 * 2**form.fraction + form.offset - 1)
        rounded = self.add(self.multiply(x, constant(1 / log(2))), rounder)
        k = self.subtract(rounded, rounder)
        r = self.subtract(x, self.multiply(k, constant(form.ln2_head)))
        r = self.subtract(r, self.multiply(k, constant(form.ln2_tail)))
        half = self.builder.shl(self.builder.bitcast(rounded, self.whole), self.integer(form.fraction))
        series = self._polynomial(r, _exp_series(form.exp_terms))
        return self.builder.bitcast(half, self.vector), self.multiply(series, r)

    def exp(self, x: Value) -> Value:
        half, rest = self._split_exp(x)
        return self.multiply(half, self.add(rest, self.constant(2)))

    def tanh(self, x: Value) -> Value:
        """Built on exp(-2|x|) - 1, which keeps its digits near zero."""
        half, rest = self._split_exp(self.multiply(self.call("fabs", x), self.constant(-2)))
        less_one = self.add(self.multiply(half, rest), self.subtract(self.add(half, half), self.constant(1)))
        return self.call("copysign", self.builder.fdiv(less_one, self.add(less_one, self.constant(2))), x)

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
