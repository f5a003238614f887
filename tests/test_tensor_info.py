import copy
import dataclasses
import math
import pickle

import numpy as np
import pytest

from armnn_py import DataLayout, DataType, Error, TensorInfo, TensorShape
from armnn_py.graph.tensor_shape import Dimensionality
from armnn_py.numerics.encoding import Operand
from armnn_py.numerics.unary import erf

WEIGHTS = TensorInfo((4, 3, 1, 8), DataType.QSymmS8, scales=[1.5, 2.5, 3.5, 4.5], quantization_dim=0)


def test_enumerations_keep_arm_nns_values():
    names = "Float16 Float32 QAsymmU8 Signed32 Boolean QSymmS16 QSymmS8 QAsymmS8 BFloat16 Signed64"
    assert [DataType(value).name for value in range(10)] == names.split()
    assert [DataLayout(value).name for value in range(1, 5)] == ["NCHW", "NHWC", "NDHWC", "NCDHW"]


@pytest.mark.parametrize("data_type", DataType)
def test_every_type_has_a_numpy_type_that_leads_back(data_type):
    plain = DataType.from_dtype(data_type.dtype)
    assert plain.dtype == data_type.dtype
    assert (plain is data_type) == (not data_type.is_quantized)


def test_a_numpy_type_without_a_counterpart_is_refused():
    with pytest.raises(Error, match="complex128"):
        DataType.from_dtype(np.dtype(np.complex128))


@pytest.mark.parametrize(("sizes", "elements"), [((), 1), ((0, 3), 0), ((2, 1, 2, 1, 2, 3), 24)])
def test_sizes(sizes, elements):
    info = TensorInfo(sizes, DataType.Float64)
    assert (info.shape, info.num_elements, info.num_bytes) == (sizes, elements, 8 * elements)


def test_free_dimensions_and_unknown_rank():
    free, unknown = TensorShape((None, 3)), TensorShape.unspecified()
    assert free.admits((7, 3)) and not free.admits((7, 4)) and not free.admits((3,))
    assert unknown.admits((1, 2)) and unknown != TensorShape(())
    assert [shape.dimensionality for shape in (unknown, free, TensorShape(()))] == list(Dimensionality)
    for shape in (free, unknown):
        with pytest.raises(Error, match="no fixed number"):
            _ = shape.num_elements


@pytest.mark.parametrize(
    "arguments",
    [
        ((-1,), DataType.Float32),
        ((1.5,), DataType.Float32),
        (3, DataType.Float32),
        ((1,), "float"),
        ((1,), DataType.QAsymmU8, ["x"]),
        ((1,), DataType.QAsymmU8, [1], [0.5]),
    ],
)
def test_nonsense_is_refused(arguments):
    with pytest.raises(Error):
        TensorInfo(*arguments)


def test_it_is_an_immutable_value():
    scales = np.float32([1.5, 2.5, 3.5, 4.5])
    same = TensorInfo(np.array([4, 3, 1, 8]), DataType.QSymmS8, scales, quantization_dim=0)
    scales[0] = 9
    assert same == WEIGHTS and hash(same) == hash(WEIGHTS)
    for change in (
        {"quantization_dim": 1},
        {"offsets": [1]},
        {"shape": (4, 3, 8)},
        {"data_type": DataType.QAsymmS8},
    ):
        assert dataclasses.replace(WEIGHTS, **change) != WEIGHTS
    with pytest.raises(AttributeError):
        WEIGHTS.scales = ()
    for info in (WEIGHTS, TensorInfo(None, DataType.Float32)):
        assert pickle.loads(pickle.dumps(info)) == copy.deepcopy(info) == info


def test_repr_reads_like_the_call_and_abridges_long_lists():
    assert (
        repr(WEIGHTS)
        == "TensorInfo((4, 3, 1, 8), DataType.QSymmS8, scales=[1.5, 2.5, 3.5, 4.5], quantization_dim=0)"
    )
    assert "... 64 in all" in repr(TensorInfo((64,), DataType.QSymmS8, [1] * 64, quantization_dim=0))


def test_one_scale_is_never_taken_for_many():
    mismatched = TensorInfo((1, 2, 3, 4), DataType.QAsymmU8, WEIGHTS.scales, [1, 2, 3, 4], 0)
    assert mismatched.has_per_axis_quantization
    for name in ("scale", "offset"):
        with pytest.raises(Error, match=f"4 {name}s"):
            getattr(mismatched, name)


def test_type_space_ignores_the_shape_but_not_the_axis():
    assert WEIGHTS.is_type_space_match(WEIGHTS.with_shape((4, 4)))
    assert not WEIGHTS.is_type_space_match(dataclasses.replace(WEIGHTS, quantization_dim=1))
    three = TensorInfo((3,), DataType.QSymmS8, [1, 2, 3], [0, 0, 0], 0)
    assert not three.is_type_space_match(dataclasses.replace(three, offsets=[0, 1, 0]))


@pytest.mark.parametrize(
    ("quantization", "expected"),
    [
        (([2], [1]), [[4, 4, 4], [4, 4, 4]]),
        (([1, 2], [0, 1], 0), [[3, 3, 3], [4, 4, 4]]),
        (([1, 2, 3], [], 1), [[3, 6, 9], [3, 6, 9]]),
        (([1, 2, 3, 4], [0, 0, 0, 1], 1, False, 2), [[3, 3, 6], [9, 9, 8]]),
    ],
)
def test_quantization_per_tensor_axis_and_block(quantization, expected):
    info = TensorInfo((2, 3), DataType.QAsymmS4, *quantization)
    assert Operand(np.full((2, 3), 3, info.dtype), info.encoding).real().tolist() == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_erf_is_as_good_as_the_c_librarys(dtype):
    values = np.r_[np.linspace(-7, 7, 20001), np.geomspace(1e-30, 1e-2, 500), np.inf, -np.inf, np.nan].astype(
        dtype
    )
    np.testing.assert_allclose(
        erf(values), [math.erf(value) for value in values], rtol=3 * np.finfo(dtype).eps
    )
