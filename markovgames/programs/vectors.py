"""The two things that kernels cannot say in Python: vector instructions, and prefetching.

Numba would find most of these vector loops by itself, but takes seconds to compile them, and
tests for overlapping arrays in each. So they are given to it in LLVM's own terms.
"""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from markovgames.programs.code import PACK, SIZE, WIDTH
from markovgames.programs.operations import EXACT_FLOATS, LIMIT, Op

_WORD = ir.IntType(64)
_WORDS, _FLOATS = ir.VectorType(_WORD, WIDTH), ir.VectorType(ir.DoubleType(), WIDTH)


class _Lanes:
    """Writes the arithmetic of one instruction for `WIDTH` lanes.

    `spill` is set to a vector that is negative where a number has grown too large.
    """

    def __init__(self, builder: ir.IRBuilder, operands: list[ir.Value], details: list[ir.Value]):
        self.do, self.details = builder, details
        self.a, self.b, self.c = operands
        self.x, self.y = (builder.bitcast(each, _FLOATS) for each in operands[:2])
        self.spill = _all(0)

    def result(self, op: int) -> ir.Value:
        value = _RESULTS[op](self)
        is_flag = value.type.element == ir.IntType(1)
        return self.do.zext(value, _WORDS) if is_flag else self.do.bitcast(value, _WORDS)

    def less(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.do.icmp_signed("<", a, b)

    def is_zero(self, a: ir.Value) -> ir.Value:
        return self.do.icmp_signed("==", a, _all(0))

    def call(self, name: str, *arguments: ir.Value) -> ir.Value:
        kind = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
        return self.do.call(cgutils.get_or_insert_function(self.do.module, kind, name), arguments)

    def checked(self, value: ir.Value, is_right: ir.Value | None = None) -> ir.Value:
        self.spill = self.do.add(value, _all(LIMIT))
        if is_right is not None:
            self.spill = self.do.select(is_right, self.spill, _all(-1))
        return value

    def fits(self, size: ir.Value, limit: int) -> ir.Value:
        return self.do.fcmp_ordered("<", self.call("llvm.fabs.v8f64", size), _all(float(limit)))

    def product(self) -> ir.Value:
        rough = self.do.fmul(*(self.do.sitofp(each, _FLOATS) for each in (self.a, self.b)))
        return self.checked(self.do.mul(self.a, self.b), self.fits(rough, LIMIT))

    def divided(self, wants_rest: bool) -> ir.Value:
        """Python rounds down, where the processor rounds towards 0."""
        do = self.do
        divisor = do.select(self.is_zero(self.b), _all(1), self.b)
        quotient = do.sdiv(self.a, divisor)
        rest = do.sub(self.a, do.mul(quotient, divisor))
        is_over = do.select(self.is_zero(rest), _all(0), do.ashr(do.xor(rest, divisor), _all(63)))
        return do.add(rest, do.and_(divisor, is_over)) if wants_rest else do.add(quotient, is_over)

    def places(self) -> ir.Value:
        return self.do.select(self.do.icmp_unsigned("<", self.b, _all(63)), self.b, _all(63))

    def shifted_left(self) -> ir.Value:
        value = self.do.shl(self.a, places := self.places())
        return self.checked(value, self.do.icmp_signed("==", self.do.ashr(value, places), self.a))

    def size(self) -> ir.Value:
        return self.do.select(self.less(self.a, _all(0)), self.do.sub(_all(0), self.a), self.a)

    def as_float(self) -> ir.Value:
        self.spill = self.do.sub(_all(EXACT_FLOATS), self.size())
        return self.do.sitofp(self.a, _FLOATS)

    def floor(self) -> ir.Value:
        number = self.do.select(fits := self.fits(self.x, LIMIT), self.x, _all(0.0))
        return self.checked(self.do.fptosi(self.call("llvm.floor.v8f64", number), _WORDS), fits)

    def packed(self) -> ir.Value:
        do, (low, bits, _, shift) = self.do, self.details
        excess = do.sub(self.b, low)
        field = do.select(self.is_zero(do.lshr(excess, bits)), do.shl(excess, shift), _all(-1))
        return do.or_(self.a, field)


_RESULTS: dict[int, Callable[[_Lanes], ir.Value]] = {
    Op.CONSTANT: lambda v: v.details[0],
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
    PACK: _Lanes.packed,
}


def _all(number: int | float) -> ir.Value:
    return ir.Constant(_FLOATS if isinstance(number, float) else _WORDS, [number] * WIDTH)


def _repeated(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    first = builder.insert_element(_all(0), word, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _write_instruction(
    builder: ir.IRBuilder, registers: ir.Value, words: ir.Value, vectors: ir.Value, spill: ir.Value
) -> None:
    """A jump on the instruction's operation, to a loop over the vectors of its registers."""
    op, *places = (builder.load(builder.gep(words, [_WORD(k)])) for k in range(SIZE))
    after = builder.append_basic_block()
    cases = builder.switch(op, after)
    for number in _RESULTS:
        cases.add_case(_WORD(int(number)), block := builder.append_basic_block())
        builder.position_at_end(block)
        details = [_repeated(builder, each) for each in places[4:]]
        with cgutils.for_range(builder, vectors) as loop:
            out, *operands = (
                builder.gep(registers, [builder.add(builder.shl(each, _WORD(3)), loop.index)])
                for each in places[:4]
            )
            lanes = _Lanes(builder, [builder.load(each, align=8) for each in operands], details)
            builder.store(lanes.result(number), out, align=8)
            builder.store(builder.or_(builder.load(spill), lanes.spill), spill)
        builder.branch(after)
    builder.position_at_end(after)


def _interpreter(module: ir.Module) -> ir.Function:
    """The function behind `compute`. It is kept apart and small, or LLVM would unroll it anew in
    each function that it is inlined in."""
    kind = ir.FunctionType(
        ir.IntType(WIDTH), [_WORDS.as_pointer(), _WORD.as_pointer(), *[_WORD] * 3]
    )
    function = cgutils.get_or_insert_function(module, kind, "markovgames_compute")
    if function.is_declaration:
        function.linkage = "internal"
        function.attributes.add("noinline"), function.attributes.add("optsize")
        builder, (registers, code, begin, end, lanes) = (
            ir.IRBuilder(function.append_basic_block()),
            function.args,
        )
        vectors = builder.udiv(builder.add(lanes, _WORD(WIDTH - 1)), _WORD(WIDTH))
        spill = cgutils.alloca_once_value(builder, _all(0))
        with cgutils.for_range_slice(builder, begin, end, _WORD(SIZE)) as (at, _):
            _write_instruction(builder, registers, builder.gep(code, [at]), vectors, spill)
        signs = builder.icmp_signed("<", builder.load(spill), _all(0))
        builder.ret(builder.bitcast(signs, ir.IntType(WIDTH)))
    return function


@intrinsic
def compute(typing, registers, code, begin, end, lanes):  # type: ignore[no-untyped-def]
    """Carry out the instructions of `code` from `begin` to `end`, which are all arithmetic, on
    `lanes` rounded up to whole vectors. Returns False if a number has grown too large."""

    def write(context, builder, signature, arguments):  # type: ignore[no-untyped-def]
        memory, words = (
            context.make_array(signature.args[k])(context, builder, arguments[k]).data
            for k in (0, 1)
        )
        memory = builder.bitcast(memory, _WORDS.as_pointer())
        spilt = builder.call(_interpreter(builder.module), [memory, words, *arguments[2:]])
        return builder.icmp_unsigned("==", spilt, spilt.type(0))

    return types.boolean(registers, code, types.int64, types.int64, types.int64), write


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
