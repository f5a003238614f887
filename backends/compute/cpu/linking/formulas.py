"""Writes the instructions that compute sizes, arguments and tables, and gives out the workspace's words."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

from armnn_py.backends.compute.cpu.evaluator import Instruction
from armnn_py.backends.compute.cpu.kernel import Table, TablePart
from armnn_py.backends.compute.cpu.memory import CACHE_LINE, address_of, constant
from armnn_py.backends.compute.cpu.program import INSTRUCTION, WORD_BYTES, Constant, Word
from armnn_py.backends.compute.memory import round_up
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.polynomials import Monomial
from armnn_py.numerics.sizes import Guard, Kind, Relation, Size, Symbols, current_symbols, hint, is_symbolic

# One instruction: its kind, the words of its result and its two operands, and a constant.
Row = tuple[int, int, int, int, int]

_INSTRUCTIONS = {
    Kind.QUOTIENT: Instruction.DIVIDE,
    Kind.MINIMUM: Instruction.MINIMUM,
    Kind.MAXIMUM: Instruction.MAXIMUM,
    Kind.ENTRY: Instruction.ENTRY,
}


def assignment(result: int, source: int = Word.ZERO, number: int = 0) -> Row:
    return Instruction.ADD_NUMBER, result, source, Word.ZERO, number


def _allocation(array: Array) -> Array:
    return _allocation(array.base) if isinstance(array.base, type(array)) else array


def _longest_even_loop(part: TablePart, symbols: Symbols) -> tuple[int, list[Any]]:
    """One instruction writes a column along a loop in which it steps evenly.

    Returns the depth of the longest loop in which all do, or 0, and each column's first value and step.
    """
    depths = range(1, len(part.extents) + 1)
    for depth in sorted(depths, key=lambda depth: -hint(part.extents[depth - 1])):
        columns = [symbols.as_progression(column, depth) for column in part.row]
        if all(columns):
            return depth, columns
    return 0, [(column, 0) for column in part.row]


class Formulas:
    """Each value is computed once, in the earliest section and the outermost loop that has its operands."""

    def __init__(self, size_count: int) -> None:
        self.word_count = len(Word) + size_count
        self.setup: list[Row] = []
        self.measuring: list[Row] = [assignment(Word.MARGIN)]
        self.placing: list[Row] = []
        self._constants: dict[int, Constant] = {}
        self._known: dict[Hashable, int] = {0: Word.ZERO, 1: Word.ONE}
        # Used while the code that fills a table is made: the body of each of its nested loops, and for each word
        # the depth of the loop in which it changes.
        self._bodies: list[list[Row]] = []
        self._depths: dict[int, int] = {}
        self._known_in_loops: dict[Hashable, int] = {}

    @property
    def constants(self) -> list[Constant]:
        return list(self._constants.values())

    def new_words(self, count: int = 1, on_own_line: bool = False) -> int:
        first = round_up(self.word_count, CACHE_LINE // WORD_BYTES) if on_own_line else self.word_count
        self.word_count = first + count
        return first

    def locate(self, array: Array) -> tuple[int, int]:
        """The word with the address of the memory that a constant lies in, and its offset there."""
        whole = _allocation(array)
        if id(whole) not in self._constants:
            # Cut off the padding that `aligned_zeros` added, so that equal constants have equal bytes.
            content = whole[-address_of(whole) % CACHE_LINE :][: len(whole) - CACHE_LINE]
            assert address_of(content) <= address_of(array) and content.dtype == "u1", "use `constant`"
            self._constants[id(whole)] = Constant(content, self.new_words())
        content, word = self._constants[id(whole)]
        return word, address_of(array) - address_of(content)

    def _computed(self, kind: Instruction, left: int, right: int, number: int = 0) -> int:
        key = (kind, left, right, number)
        depth = max(self._depths.get(left, 0), self._depths.get(right, 0))
        known = self._known_in_loops if depth else self._known
        if key not in known:
            known[key] = result = self.new_words()
            (self._bodies[depth - 1] if depth else self.measuring).append((kind, result, left, right, number))
            if depth:
                self._depths[result] = depth
        return known[key]

    def _fixed(self, key: Hashable, base: int, number: int) -> int:
        if key not in self._known:
            self._known[key] = self.new_words()
            self.setup.append(assignment(self._known[key], base, number))
        return self._known[key]

    def _factor(self, symbols: Symbols, number: int) -> int:
        factor = symbols.factors[number]
        if factor.kind is Kind.FREE:
            return len(Word) + factor.operands[0]
        if factor.kind is Kind.INDEX:
            return self._known_in_loops[Kind.INDEX, factor.depth]
        left, right = factor.operands
        left = (
            self._fixed((id(left),), *self._located(left)) if factor.kind is Kind.ENTRY else self.word(left)
        )
        return self._computed(_INSTRUCTIONS[factor.kind], left, self.word(right))

    def _located(self, array: Array) -> tuple[int, int]:
        return (0, 0) if (id(array),) in self._known else self.locate(constant(array, "i4"))

    def _monomial(self, symbols: Symbols, monomial: Monomial) -> int:
        factors = [self._factor(symbols, number) for number in monomial]
        product, *others = sorted(factors, key=lambda word: self._depths.get(word, 0)) or [Word.ONE]
        for other in others:
            product = self._computed(Instruction.MULTIPLY, product, other)
        return product

    def _sum(self, size: Size) -> int:
        terms = [(self._monomial(size.symbols, factors), times) for factors, times in size.terms.items()]
        total: int = Word.ZERO
        for word, times in sorted(terms, key=lambda term: (self._depths.get(term[0], 0), term[0])):
            is_itself = total == Word.ZERO and times == 1
            total = word if is_itself else self._computed(Instruction.ADD_MULTIPLE, total, word, times)
        return total

    def word(self, size: Any) -> int:
        """A word that holds this int or size."""
        if not is_symbolic(size):
            return self._fixed(int(size), Word.ZERO, int(size))
        known = self._known_in_loops if size.depth else self._known
        if (key := (Size, size.number)) not in known:
            known[key] = self._sum(size)
        return known[key]

    def sum_into(self, result: int, base: int, size: int) -> Row:
        """The instruction for result = base + size."""
        if is_symbolic(size):
            return Instruction.ADD_MULTIPLE, result, base, self.word(size), 1
        return assignment(result, base, int(size))

    def require(self, guards: Iterable[Guard]) -> None:
        """Leave `Word.MARGIN` negative unless all of them hold."""
        for size, relation in guards:
            margins = [self.word(size)]
            if relation is not Relation.NOT_NEGATIVE:
                margins.append(self._computed(Instruction.ADD_MULTIPLE, Word.ZERO, margins[0], -1))
            if relation is Relation.NOT_ZERO:
                magnitude = self._computed(Instruction.MAXIMUM, *margins)
                margins = [self._computed(Instruction.ADD_NUMBER, magnitude, Word.ZERO, -1)]
            self.measuring += [(Instruction.MINIMUM, Word.MARGIN, Word.MARGIN, each, 0) for each in margins]

    def fill(self, table: Table, offset: int) -> None:
        """Write a table at this offset from `Word.TABLES`."""
        for part in table.parts:
            self._fill_part(part, offset, table.entry_bytes)
            offset += math.prod(part.extents) * len(part.row) * table.entry_bytes

    def _fill_part(self, part: TablePart, offset: int, entry_bytes: int) -> None:
        symbols = current_symbols()
        assert symbols is not None
        depths = range(1, len(part.extents) + 1)
        strides = {depth: math.prod(part.extents[depth:]) * len(part.row) * entry_bytes for depth in depths}
        even_depth, columns = _longest_even_loop(part, symbols)
        counters = {depth: self.new_words() for depth in depths if depth != even_depth}
        self._bodies = [[] for _ in depths]
        self._depths = {counter: depth for depth, counter in counters.items()}
        self._known_in_loops = {(Kind.INDEX, depth): counter for depth, counter in counters.items()}
        destination = self.new_words(3)
        self.placing += [
            self.sum_into(destination + 1, Word.ZERO, part.extents[even_depth - 1] if even_depth else 1),
            self.sum_into(destination + 2, Word.ZERO, strides.get(even_depth, 0)),
        ]
        row_offset = offset + sum(symbols.index(depth) * strides[depth] for depth in counters)
        rows = [self.sum_into(destination, Word.TABLES, row_offset)]
        for first, step in columns:
            rows.append((Instruction.STORE, destination, self.word(first), self.word(step), entry_bytes))
        for depth, counter in reversed(counters.items()):
            rows = [*self._bodies[depth - 1], *rows, assignment(counter, counter, 1)]
            extent = self.word(part.extents[depth - 1])
            back = (len(rows) + 1) * INSTRUCTION.itemsize
            rows = [assignment(counter), *rows, (Instruction.REPEAT, 0, counter, extent, back)]
        self.placing += rows
        self._depths = {}
