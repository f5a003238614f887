"""The operations that differ between instruction sets, each defined here in plain vector IR."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import ClassVar

from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import F32, I8, I32, I64, Value, bits_of, joined
from armnn_py.backends.compute.cpu.targets.dot_products import (
    Bfloats,
    DotProduct,
    Nibbles,
    Pairs,
    Quads,
    WidenedQuads,
)


@dataclass(frozen=True)
class Target:
    """Any processor that LLVM knows."""

    triple: str
    cpu: str = ""
    features: str = ""

    name: ClassVar[str] = "portable"
    # The core for which LLVM orders instructions, if not its default.
    tuned_for: ClassVar[str] = ""
    lanes: ClassVar[int] = 4
    registers: ClassVar[int] = 16
    # Whether `multiply_add_down` and `floor_to_integer` exist.
    has_directed_rounding: ClassVar[bool] = False
    # Whether they exist at least within `rounding_down`, where all other arithmetic on floats rounds down too.
    has_rounding_mode: ClassVar[bool] = False
    # For low-bit weights, where it beats `quads`.
    nibbles: ClassVar[Nibbles | None] = None
    # Whether `look_up_nibbles` is a single instruction.
    has_quick_nibble_lookup: ClassVar[bool] = False
    # Whether `doubling_high_multiply` and `rounding_shift` exist.
    has_rounding_shift: ClassVar[bool] = False
    # Whether `narrow` has less to do for a `Short`.
    narrows_shorts_faster: ClassVar[bool] = False

    floats: ClassVar[DotProduct] = DotProduct()
    pairs: ClassVar[Pairs] = Pairs()
    # It packs each word of weights within its own lane.
    quads: ClassVar[Quads] = WidenedQuads(pairs)
    # Only the targets of `fast_math` have this.
    bfloats: ClassVar[Bfloats | None] = None
    # Faster ways than `quads` for the constant weights of convolutions, if there are any. They shift as it does.
    filter_quads: ClassVar[Quads | None] = None
    depthwise_bytes: ClassVar[DotProduct | None] = None

    @property
    def activation_shift(self) -> int:
        """What the products of bytes subtract from each activation."""
        return self.quads.activation_shift

    def multiply_high(self, left: Value, right: Value) -> Value:
        """The upper 32 bits of each signed product."""
        return ((left.to(I64) * right.to(I64)) >> 32).to(I32)

    def at_least(self, values: Value, bound: Value) -> Value:
        """The bound must not be NaN. A value that is stays so."""
        return values.at_least(bound)

    def at_most(self, values: Value, bound: Value) -> Value:
        """Likewise."""
        return values.at_most(bound)

    def round_to_integer(self, values: Value) -> Value:
        """Ties go to even. The results must fit 32 bits."""
        magic = values.like(2.0**23).intrinsic("copysign", values)
        return ((values + magic) - magic).where(values.intrinsic("fabs") < 2.0**23, values).to(I32)

    def rounding_down(self, code: Emitter) -> AbstractContextManager[None]:
        """Surrounds a kernel that uses the next two methods."""
        return nullcontext()

    def multiply_add_down(self, left: Value, right: Value, addend: Value) -> Value:
        """left * right + addend, rounded once, towards minus infinity."""
        raise NotImplementedError

    def floor_to_integer(self, values: Value) -> Value:
        raise NotImplementedError

    def doubling_high_multiply(self, left: Value, right: Value) -> Value:
        """left * right / 2**31, with ties up."""
        raise NotImplementedError

    def rounding_shift(self, values: Value, left: Value) -> Value:
        """values * 2**left, with ties up."""
        raise NotImplementedError

    def narrow(self, vectors: Sequence[Value]) -> Value:
        """Saturate up to four int32 vectors to unsigned bytes, in order, at the start of one register."""
        return joined(vectors).at_least(0).at_most(255).to(I8).part(0, 4 * self.lanes)

    def look_up(self, table: Value, indices: Value) -> Value:
        """Replace each byte of a register by its entry in the 256 bytes at `table`."""
        staging = indices.code.stack(indices.lanes)
        staging.store(indices)
        with indices.code.loop(0, indices.lanes) as byte:
            index = (staging + byte.index).load(I8).to(I64, unsigned=True)
            (staging + byte.index).store((table + index).load(I8))
        return staging.load(I8, indices.lanes)

    def look_up_words(self, table: Value, indices: Value) -> Value:
        """Replace each lane by its entry in the 256 int32 numbers at `table`."""
        return indices.code.gather(table, I32, indices, entries=256, entry_bytes=4)

    def look_up_nibbles(self, table: Sequence[float], indices: Value) -> Value:
        """Which of 16 float32 constants the low four bits of each lane choose."""
        found = [indices.code.constant(F32, entry, indices.lanes) for entry in table]
        for bit in (1, 2, 4, 8):
            is_set = (indices & bit).compare("!=", 0)
            found = [high.where(is_set, low) for low, high in zip(found[::2], found[1::2])]
        return found[0]

    def store_first(self, address: Value, vector: Value, count: Value) -> None:
        """Store the first `count` lanes: at least one, and fewer than all."""
        size = bits_of(vector.element) // 8
        staging = vector.code.stack(vector.lanes * size)
        staging.store(vector)
        with vector.code.loop(0, count * size, size) as element:
            (address + element.index).store((staging + element.index).load(vector.element))

    def relax(self, anything: Value) -> None:
        """Tell the processor that this is a spin loop."""
