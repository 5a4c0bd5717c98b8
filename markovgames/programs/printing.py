"""A program as text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from markovgames.errors import show
from markovgames.programs.operations import Op, float_of
from markovgames.programs.program import (
    TRUE,
    Amount,
    Block,
    Edge,
    Node,
    Program,
    needed_for,
)
from markovgames.programs.records import record_fields
from markovgames.programs.slots import Either, Leaf, Schema
from markovgames.programs.tables import FAILED

MOST_POSITIONS = 40  # that are shown of one block
LONGEST = 50  # characters, beyond which an expression gets a name
_SIGNS = {
    Op.ADD: "+", Op.SUBTRACT: "-", Op.MULTIPLY: "*", Op.QUOTIENT: "//", Op.REMAINDER: "%",
    Op.AND: "&", Op.OR: "|", Op.XOR: "^", Op.SHIFT_LEFT: "<<", Op.SHIFT_RIGHT: ">>",
    Op.EQUAL: "==", Op.LESS: "<", Op.FLOAT_ADD: "+", Op.FLOAT_SUBTRACT: "-",
    Op.FLOAT_MULTIPLY: "*", Op.FLOAT_DIVIDE: "/", Op.FLOAT_EQUAL: "==", Op.FLOAT_LESS: "<",
}  # fmt: skip
_OPPOSITES = {Op.EQUAL: "!=", Op.LESS: ">="}


def text_of(program: Program) -> str:
    """Each block that is in use: when it holds, what it computes, and its step."""
    names = _slot_names(program.schema)
    lines = [f"step{_parenthesised(_state(program.schema, names))}:"]
    for number in sorted(set(program.routes) - {-1}):
        lines += (
            f"  {line}" for line in _BlockText(program, program.blocks[number], names).lines()
        )
    return "\n".join(lines)


def _parenthesised(text: str) -> str:
    return text if text.startswith("(") else f"({text})"


def _slot_names(schema: Schema) -> list[str]:
    """A record's fields keep their names if those are all different."""

    def fields(part: Schema, name: str) -> list[str]:
        if isinstance(part, Leaf | Either):
            return [name] + [""] * (part.width - 1)
        own = record_fields(part.kind) or [""] * len(part.parts)
        return [each for pair in zip(part.parts, own) for each in fields(*pair)]

    found = fields(schema, "")
    if all(found) and len(set(found)) == len(found):
        return found
    return [chr(ord("a") + k) if len(found) <= 20 else f"s{k}" for k in range(len(found))]


def _state(schema: Schema, slots: Sequence[str]) -> str:
    if isinstance(schema, Leaf):
        return slots[0]
    if isinstance(schema, Either):
        if slots[0].isdigit():
            return _state(schema.options[int(slots[0])], slots[1:])
        return f"<form {slots[0]}: {', '.join(slots[1 : schema.width])}>"
    parts, first = [], 0
    for part in schema.parts:
        parts.append(_state(part, slots[first:]))
        first += part.width
    return f"{'' if schema.kind is tuple else schema.kind.__name__}({', '.join(parts)})"


class _BlockText:
    """A node that is long, or is used twice, is written once and named."""

    def __init__(self, program: Program, block: Block, slots: list[str]) -> None:
        self._program, self._block, self._slots = program, block, slots
        self._texts: dict[Node, str] = {}
        self._definitions: list[str] = []
        wanted = [block.assumed, *(slot for exit in block.exits for slot in exit.slots)]
        nodes = program.nodes
        self._uses = Counter(each for n in needed_for(nodes, wanted) for each in nodes[n].operands)

    def lines(self) -> list[str]:
        block = self._block
        heading = "always" if block.assumed == TRUE else f"if {self._text(block.assumed)}"
        if block.positions:
            step = [
                line
                for k in range(len(block.positions))[:MOST_POSITIONS]
                for line in self._position(k)
            ]
            more = len(block.positions) - MOST_POSITIONS
            step += [f"... and {more:,} more positions"] * (more > 0)
        else:
            step = [
                f"over, pays {', '.join(map(self._amount, block.payoffs))}"
                if block.over
                else "stop"
            ]
        return [*self._definitions, f"{heading}:", *(f"  {line}" for line in step)]

    def _position(self, number: int) -> Iterator[str]:
        position, indent = self._block.positions[number], "  " * bool(number)
        if number:
            yield f"position {number}, after {self._object(position.name)}:"
        player = self._program.constant(position.player)
        who = "both choose" if player == -2 else f"player {self._text(position.player)} chooses"
        for row in position.rows:
            heading = "" if player == -1 else f"{who} {self._object(row.action)}"
            if heading := (heading + self._unless_certain(row.guard)).strip():
                yield f"{indent}{heading}:"
            yield from (indent + "  " * bool(heading) + self._edge(edge) for edge in row.edges)

    def _edge(self, edge: Edge) -> str:
        program, target = self._program, f"position {edge.target}"
        if edge.target < 0:
            slots = self._block.exits[~edge.target].slots[: program.schema.width]
            target = _state(program.schema, [self._text(each) for each in slots])
        amounts = [("duration", edge.duration), *edge.rewards]
        paid = [f", {name} {self._amount(amount)}" for name, amount in amounts]
        paid = [each for each in paid if each != f", duration {int(edge.target < 0)}"]
        condition = self._unless_certain(edge.guard)
        return f"chance {self._amount(edge.chance)} -> {target}{''.join(paid)}{condition}"

    def _unless_certain(self, guard: Node) -> str:
        return "" if guard == TRUE else f" if {self._text(guard)}"

    def _amount(self, amount: Amount) -> str:
        if exact := self._program.constant(amount.exact):
            return str(self._program.object(exact))
        return self._text(amount.value, is_float=True)

    def _object(self, node: Node) -> str:
        number = self._program.constant(node)
        return self._text(node) if number is None else show(self._program.object(number))

    def _opposite(self, guard: Node) -> str:
        op, operands, _ = self._program.nodes[guard]
        if op is Op.XOR and operands[0] == TRUE:
            return self._text(operands[1])
        if op in _OPPOSITES:
            turned = op is Op.EQUAL and self._program.constant(operands[0]) is not None
            return f" {_OPPOSITES[op]} ".join(map(self._operand, operands[:: 1 - 2 * turned]))
        return f"not {self._operand(guard)}"

    def _text(self, node: Node, is_float: bool = False) -> str:
        if (value := self._program.constant(node)) is not None:
            return repr(float_of(value)) if is_float else str(value)
        for each in needed_for(self._program.nodes, [node]) if node not in self._texts else ():
            if each not in self._texts and self._program.constant(each) is None:
                text = self._texts[each] = self._expression(each)
                if len(text) > LONGEST or (self._uses[each] > 1 and len(text) > 12):
                    self._texts[each] = f"v{each}"
                    self._definitions.append(f"v{each} = {text}")
        return self._texts[node]

    def _operand(self, node: Node, is_float: bool = False) -> str:
        text = self._text(node, is_float)
        return f"({text})" if " " in text and not text.endswith("]") else text

    def _expression(self, node: Node) -> str:
        program = self._program
        op, operands, detail = program.nodes[node]
        if op is Op.SLOT:
            return self._slots[detail] if detail < len(self._slots) else "variant"
        if op is Op.LOOKUP:
            return (
                f"[{program.tables.tables[detail].name.format(*map(self._operand, operands[1:]))}]"
            )
        if op is Op.XOR and operands[0] == TRUE and program.nodes[operands[1]].op in _OPPOSITES:
            return self._opposite(operands[1])
        if (
            op is Op.SELECT
            and program.nodes[operands[2]].op is Op.LOOKUP
            and self._text(operands[0]) == ""
        ):
            return self._text(operands[2])
        if op is Op.EQUAL and FAILED in map(program.constant, operands):
            return ""  # the entry is used as it is, as the block does not hold where it has failed
        if op is Op.TO_FLOAT or (op is Op.XOR and self._text(operands[1]) == "variant"):
            return self._text(operands[0])
        parts = [self._operand(each, op > Op.TO_FLOAT) for each in operands]
        if op is Op.SELECT:
            return f"{parts[1]} if {parts[0]} else {parts[2]}"
        if op not in _SIGNS:
            return f"{op.name.lower()}({', '.join(map(self._text, operands))})"
        if (
            op in (Op.ADD, Op.MULTIPLY, Op.EQUAL, Op.AND, Op.XOR)
            and program.constant(operands[0]) is not None
        ):
            parts.reverse()
        return f" {_SIGNS[op]} ".join(parts).replace("+ -", "- ")
