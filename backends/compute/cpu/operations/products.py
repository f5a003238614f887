"""The types of activation that kernels multiply, and the target's dot product for each."""

from enum import Enum, auto

from armnn_py.backends.compute.cpu.ir.values import F32, I32, Type, Value
from armnn_py.backends.compute.cpu.targets.dot_products import WORD_BYTES, DotProduct, Parts, Tile
from armnn_py.backends.compute.cpu.targets.portable import Target

__all__ = ["WORD_BYTES", "Products", "Tile", "to_bfloat16"]


class Products(Enum):
    """A word is the 32 bits of activations that one lane multiplies at a time."""

    FLOAT = auto()
    BFLOAT16 = auto()
    INT16 = auto()
    BYTES = auto()

    @classmethod
    def for_floats(cls, depth: int, target: Target) -> "Products":
        """An odd depth would pair a zero weight with a neighbour's number, which might not be finite."""
        return cls.BFLOAT16 if target.bfloats and depth % 2 == 0 else cls.FLOAT

    @property
    def element_bytes(self) -> int:
        return 4 if self is Products.FLOAT else 1 if self is Products.BYTES else 2

    @property
    def per_word(self) -> int:
        return WORD_BYTES // self.element_bytes

    @property
    def is_float(self) -> bool:
        return self in (Products.FLOAT, Products.BFLOAT16)

    @property
    def word(self) -> Type:
        """The type of a sum, as which words are loaded too."""
        return F32 if self.is_float else I32

    @property
    def label(self) -> str:
        return self.name.lower()

    def dot(self, target: Target) -> DotProduct:
        """For any weights. The methods that follow the next two are short for its own."""
        if self is Products.FLOAT:
            return target.floats
        if self is Products.BFLOAT16:
            assert target.bfloats, "lowering asks for bfloat16 only where there is a product of it"
            return target.bfloats
        return target.pairs if self is Products.INT16 else target.quads

    def filter_dot(self, target: Target) -> DotProduct:
        """For constant weights, which must pass through its `planes`."""
        return (self is Products.BYTES and target.filter_quads) or self.dot(target)

    def depthwise_dot(self, target: Target) -> DotProduct:
        """Likewise, for activations that come from its `push`."""
        return (self is Products.BYTES and target.depthwise_bytes) or self.dot(target)

    def parts(self, target: Target) -> int:
        return self.dot(target).parts

    def temporaries(self, target: Target) -> int:
        return self.dot(target).temporaries

    def weight_bytes(self, target: Target) -> int:
        return self.parts(target) * target.lanes * WORD_BYTES

    def load_weights(self, address: Value, index: int) -> Parts:
        return self.dot(address.code.target).load_weights(address, index)

    def activation_parts(self, words: Value) -> Parts:
        """From activations as they are stored."""
        dot = self.dot(words.code.target)
        return dot.activation_parts(dot.shifted(words))

    def accumulate(self, sums: Value, activations: Parts, weights: Parts) -> Value:
        return self.dot(sums.code.target).accumulate(sums, activations, weights)


def to_bfloat16(floats: Value) -> Value:
    """As int16, on a target that has `bfloats`."""
    dot = floats.code.target.bfloats
    assert dot is not None
    return dot.rounded(floats)
