"""Descriptors that aclcommon produces for Arm's functions beyond those that this library runs."""

from enum import Enum, auto
from typing import NamedTuple

from armnn_py.backends.compute.descriptors import ActivationLayerInfo, DimensionRoundingType, PoolingType
from armnn_py.numerics.binary import BinaryOperation


class Padding2D(NamedTuple):
    left: int = 0
    right: int = 0
    top: int = 0
    bottom: int = 0


CropInfo = Padding2D


class Size3D(NamedTuple):
    width: int = 1
    height: int = 1
    depth: int = 1


class Padding3D(NamedTuple):
    left: int = 0
    right: int = 0
    top: int = 0
    bottom: int = 0
    front: int = 0
    back: int = 0


class Conv3dInfo(NamedTuple):
    stride: Size3D = Size3D()
    padding: Padding3D = Padding3D()
    act_info: ActivationLayerInfo = ActivationLayerInfo()
    dilation: Size3D = Size3D()
    round_type: DimensionRoundingType = DimensionRoundingType.FLOOR
    enable_fast_math: bool = False


class Pooling3dLayerInfo(NamedTuple):
    """Without a size, the window is the whole volume."""

    pool_type: PoolingType
    pool_size: Size3D | None = None
    stride: Size3D = Size3D()
    padding: Padding3D = Padding3D()
    exclude_padding: bool = False
    fp_mixed_precision: bool = False
    round_type: DimensionRoundingType = DimensionRoundingType.FLOOR

    @property
    def is_global_pooling(self) -> bool:
        return self.pool_size is None


class NormType(Enum):
    IN_MAP_2D = auto()
    CROSS_MAP = auto()


class NormalizationLayerInfo(NamedTuple):
    type: NormType
    norm_size: int = 5
    alpha: float = 0.0001
    beta: float = 0.5
    kappa: float = 1.0
    is_scaled: bool = True


class ScatterFunction(Enum):
    Update = auto()
    Add = auto()
    Sub = auto()
    Max = auto()
    Min = auto()


class ScatterInfo(NamedTuple):
    func: ScatterFunction
    zero_initialization: bool


class ComparisonOperation(Enum):
    """EltwiseLayer takes these as its `op`."""

    Equal = BinaryOperation.Equal
    NotEqual = BinaryOperation.NotEqual
    Greater = BinaryOperation.Greater
    GreaterEqual = BinaryOperation.GreaterOrEqual
    Less = BinaryOperation.Less
    LessEqual = BinaryOperation.LessOrEqual
