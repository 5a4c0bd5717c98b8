"""What kernels cannot say in Python: vector instructions, prefetching, and finding a bit.

Numba would find most of these vector loops by itself, but takes seconds to compile them, and
tests for overlapping arrays in each. So they are given to it in LLVM's own terms.
"""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from markovgames.programs.instructions import (
    COPY,
    FIELD,
    FIT,
    FORMS,
    JOIN,
    LANES,
    SIZE,
    WIDTH,
    Form,
)
from markovgames.programs.operations import EXACT_FLOATS, LIMIT, Op

_WORD, _SHORT = ir.IntType(64), ir.IntType(16)
_WORDS, _FLOATS = ir.VectorType(_WORD, WIDTH), ir.VectorType(ir.DoubleType(), WIDTH)


class _Lanes:
    """Writes the arithmetic of one instruction, on vectors of one `kind`.

    `spill` is set to a vector that is negative where a long number has grown too large.
    """

    def __init__(
        self, builder: ir.IRBuilder, kind: ir.VectorType, operands: list[ir.Value], detail: ir.Value
    ) -> None:
        self.do, self.kind, self.spill = builder, kind, None
        self.detail = _repeated(builder, kind, detail)
        self.a, self.b, self.c = (*operands, None, None, None)[:3]

    @property
    def x(self) -> ir.Value:
        return self.do.bitcast(self.a, _FLOATS)

    @property
    def y(self) -> ir.Value:
        return self.do.bitcast(self.b, _FLOATS)

    def all(self, number: int | float) -> ir.Value:
        kind = _FLOATS if isinstance(number, float) else self.kind
        return ir.Constant(kind, [number] * kind.count)

    def result(self, op: int) -> ir.Value:
        value = _RESULTS[op](self)
        is_flag = value.type.element == ir.IntType(1)
        return self.do.zext(value, self.kind) if is_flag else self.do.bitcast(value, self.kind)

    def less(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.do.icmp_signed("<", a, b)

    def is_zero(self, a: ir.Value) -> ir.Value:
        return self.do.icmp_signed("==", a, self.all(0))

    def call(self, name: str, *arguments: ir.Value) -> ir.Value:
        kind = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
        return self.do.call(cgutils.get_or_insert_function(self.do.module, kind, name), arguments)

    def checked(self, value: ir.Value, is_right: ir.Value | None = None) -> ir.Value:
        if self.kind != _WORDS:  # a short result is known to fit
            return value
        self.spill = self.do.add(value, self.all(LIMIT))
        if is_right is not None:
            self.spill = self.do.select(is_right, self.spill, self.all(-1))
        return value

    def fits(self, size: ir.Value, limit: int) -> ir.Value:
        return self.do.fcmp_ordered("<", self.call("llvm.fabs.v8f64", size), self.all(float(limit)))

    def product(self) -> ir.Value:
        if self.kind != _WORDS:
            return self.do.mul(self.a, self.b)
        rough = self.do.fmul(*(self.do.sitofp(each, _FLOATS) for each in (self.a, self.b)))
        return self.checked(self.do.mul(self.a, self.b), self.fits(rough, LIMIT))

    def divided(self, wants_rest: bool) -> ir.Value:
        """Python rounds down, where the processor rounds towards 0."""
        do = self.do
        divisor = do.select(self.is_zero(self.b), self.all(1), self.b)
        quotient = do.sdiv(self.a, divisor)
        rest = do.sub(self.a, do.mul(quotient, divisor))
        is_over = do.select(
            self.is_zero(rest), self.all(0), do.ashr(do.xor(rest, divisor), self.all(63))
        )
        return do.add(rest, do.and_(divisor, is_over)) if wants_rest else do.add(quotient, is_over)

    def places(self) -> ir.Value:
        return self.do.select(
            self.do.icmp_unsigned("<", self.b, self.all(63)), self.b, self.all(63)
        )

    def shifted_left(self) -> ir.Value:
        value = self.do.shl(self.a, places := self.places())
        return self.checked(value, self.do.icmp_signed("==", self.do.ashr(value, places), self.a))

    def size(self) -> ir.Value:
        return self.do.select(
            self.less(self.a, self.all(0)), self.do.sub(self.all(0), self.a), self.a
        )

    def as_float(self) -> ir.Value:
        self.spill = self.do.sub(self.all(EXACT_FLOATS), self.size())
        return self.do.sitofp(self.a, _FLOATS)

    def floor(self) -> ir.Value:
        number = self.do.select(fits := self.fits(self.x, LIMIT), self.x, self.all(0.0))
        return self.checked(self.do.fptosi(self.call("llvm.floor.v8f64", number), _WORDS), fits)

    def field(self) -> ir.Value:
        do, one = self.do, self.all(1)
        shift, bits = do.and_(self.detail, self.all(63)), do.lshr(self.detail, self.all(6))
        return do.and_(do.lshr(self.a, shift), do.sub(do.shl(one, bits), one))


_RESULTS: dict[int, Callable[[_Lanes], ir.Value]] = {
    Op.CONSTANT: lambda v: v.detail,
    COPY: lambda v: v.a,
    FIELD: _Lanes.field,
    FIT: lambda v: v.do.select(v.is_zero(v.do.lshr(v.a, v.detail)), v.a, v.all(-1)),
    JOIN: lambda v: v.do.or_(v.a, v.do.shl(v.b, v.detail)),
    Op.SELECT: lambda v: v.do.select(v.is_zero(v.a), v.c, v.b),
    Op.ADD: lambda v: v.checked(v.do.add(v.a, v.b)),
    Op.SUBTRACT: lambda v: v.checked(v.do.sub(v.a, v.b)),
    Op.MULTIPLY: _Lanes.product,
    Op.QUOTIENT: lambda v: v.divided(wants_rest=False),
    Op.REMAINDER: lambda v: v.divided(wants_rest=True),
    Op.AND: lambda v: v.do.and_(v.a, v.b),
    Op.OR: lambda v: v.do.or_(v.a, v.b),
    Op.XOR: lambda v: v.do.xor(v.a, v.b),
    Op.SHIFT_LEFT: _Lanes.shifted_left,
    Op.SHIFT_RIGHT: lambda v: v.do.ashr(v.a, v.places()),
    Op.EQUAL: lambda v: v.do.icmp_signed("==", v.a, v.b),
    Op.LESS: lambda v: v.less(v.a, v.b),
    Op.MIN: lambda v: v.do.select(v.less(v.a, v.b), v.a, v.b),
    Op.MAX: lambda v: v.do.select(v.less(v.a, v.b), v.b, v.a),
    Op.BIT_COUNT: lambda v: v.call("llvm.ctpop.v8i64", v.size()),
    Op.TO_FLOAT: _Lanes.as_float,
    Op.FLOOR: _Lanes.floor,
    Op.FLOAT_ADD: lambda v: v.do.fadd(v.x, v.y),
    Op.FLOAT_SUBTRACT: lambda v: v.do.fsub(v.x, v.y),
    Op.FLOAT_MULTIPLY: lambda v: v.do.fmul(v.x, v.y),
    Op.FLOAT_DIVIDE: lambda v: v.do.fdiv(v.x, v.y),
    Op.FLOAT_EQUAL: lambda v: v.do.fcmp_ordered("==", v.x, v.y),
    Op.FLOAT_LESS: lambda v: v.do.fcmp_ordered("<", v.x, v.y),
}


def _repeated(builder: ir.IRBuilder, kind: ir.VectorType, word: ir.Value) -> ir.Value:
    first = builder.insert_element(kind(None), builder.trunc(word, kind.element), _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


class _Interpreter:
    """Writes the function behind `compute`: a loop, with a jump on each instruction's form."""

    def __init__(self, function: ir.Function) -> None:
        do = self._do = ir.IRBuilder(function.append_basic_block())
        longs, shorts, code, begin, end, lanes = function.args
        self._registers = {"l": longs, "s": shorts}
        self._vectors = do.udiv(do.add(lanes, _WORD(WIDTH - 1)), _WORD(WIDTH))
        self._spill = cgutils.alloca_once_value(do, _WORDS(None))
        with cgutils.for_range_slice(do, begin, end, _WORD(SIZE)) as (at, _):
            words = [do.gep(code, [do.add(at, _WORD(k))]) for k in range(SIZE)]
            cases = do.switch(do.load(words[0]), after := do.append_basic_block())
            for number, form in enumerate(FORMS):
                cases.add_case(_WORD(number), block := do.append_basic_block())
                do.position_at_end(block)
                self._write(form, [do.load(each) for each in words[1:]])
                do.branch(after)
            do.position_at_end(after)
        signs = do.icmp_signed("<", do.load(self._spill), _WORDS(None))
        do.ret(do.bitcast(signs, ir.IntType(WIDTH)))

    def _write(self, form: Form, words: list[ir.Value]) -> None:
        """Short registers are done whole. Long ones are done only as far as they are in use."""
        if "l" not in form.sizes:
            self._write_lanes(form, words, ir.VectorType(_SHORT, LANES), _WORD(0))
            return
        with cgutils.for_range(self._do, self._vectors) as loop:
            self._write_lanes(form, words, _WORDS, self._do.mul(loop.index, _WORD(WIDTH)))

    def _write_lanes(
        self, form: Form, words: list[ir.Value], kind: ir.VectorType, first: ir.Value
    ) -> None:
        do, places = self._do, []
        for size, register in zip(form.sizes, words):
            place = do.gep(self._registers[size], [do.add(do.mul(register, _WORD(LANES)), first)])
            held = ir.VectorType(_SHORT if size == "s" else _WORD, kind.count)
            places.append(do.bitcast(place, held.as_pointer()))
        operands = [do.sext(do.load(each, align=16), kind) for each in places[1:]]
        lanes = _Lanes(do, kind, operands, words[-1])
        result = ir.VectorType(_SHORT if form.sizes[0] == "s" else _WORD, kind.count)
        do.store(do.trunc(lanes.result(form.op), result), places[0], align=16)
        if lanes.spill is not None:
            do.store(do.or_(do.load(self._spill), lanes.spill), self._spill)


def _interpreter(module: ir.Module) -> ir.Function:
    """It is kept apart and small, or LLVM would unroll it anew in each function that calls it."""
    arguments = [_WORD.as_pointer(), _SHORT.as_pointer(), _WORD.as_pointer(), *[_WORD] * 3]
    kind = ir.FunctionType(ir.IntType(WIDTH), arguments)
    function = cgutils.get_or_insert_function(module, kind, "markovgames_compute")
    if function.is_declaration:
        function.linkage = "internal"
        function.attributes.add("noinline"), function.attributes.add("optsize")
        _Interpreter(function)
    return function


@intrinsic
def compute(typing, longs, shorts, code, begin, end, lanes):  # type: ignore[no-untyped-def]
    """Carry out the instructions of `code` from `begin` to `end`, which are all arithmetic, on
    `lanes` rounded up to whole vectors. Returns False if a number has grown too large."""

    def write(context, builder, signature, arguments):  # type: ignore[no-untyped-def]
        arrays = [
            context.make_array(signature.args[k])(context, builder, arguments[k]).data
            for k in range(3)
        ]
        spilt = builder.call(_interpreter(builder.module), [*arrays, *arguments[3:]])
        return builder.icmp_unsigned("==", spilt, spilt.type(0))

    return types.boolean(longs, shorts, code, types.int64, types.int64, types.int64), write


@intrinsic
def prefetch(typing, array, position):  # type: ignore[no-untyped-def]
    """Begin to fetch an entry of a contiguous array, counted as if it were flat."""

    def write(context, builder, signature, arguments):  # type: ignore[no-untyped-def]
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, types.int64), write


@intrinsic
def lowest_bit(typing, number):  # type: ignore[no-untyped-def]
    """The place of the lowest bit that is set."""

    def write(context, builder, signature, arguments):  # type: ignore[no-untyped-def]
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), write
