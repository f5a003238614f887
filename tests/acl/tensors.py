"""Short ways to make compute tensors and run a function on them."""

import numpy as np

from armnn_py.backends import compute as acl

NCHW, NHWC = acl.DataLayout.NCHW, acl.DataLayout.NHWC


def info(shape, data_type="F32", *quantization, layout=NCHW):
    """From a NumPy shape, or None for an uninitialised one."""
    sizes = acl.TensorShape() if shape is None else acl.TensorShape.from_numpy(shape)
    return acl.TensorInfo(sizes, acl.DataType[data_type], acl.QuantizationInfo(*quantization), layout)


def tensor(values, data_type="F32", *quantization, layout=NCHW):
    """`values` are the stored elements."""
    described = info(np.shape(values), data_type, *quantization, layout=layout)
    return acl.Tensor(described, np.asarray(values).astype(described.dtype))


def output(data_type, *quantization):
    return acl.Tensor(info(None, data_type, *quantization))


def quantized(real, data_type, scale, offset, layout=NCHW):
    limits = np.iinfo(acl.DataType[data_type].dtype)
    stored = np.clip(np.rint(real / scale) + offset, limits.min, limits.max)
    return tensor(stored, data_type, scale, offset, layout=layout)


def real(source):
    if not source.info.is_quantized:
        return source.data.astype(np.float64)
    scale, offset = source.info.quantization_info.uniform()
    return (source.data.astype(np.float64) - offset) * float(np.float32(scale))


def run_all(function, inputs, outputs, *parameters, **named):
    """Runs on the CPU engine, and checks the result against the function's meaning in NumPy."""
    arguments = [inputs] if function.input_count is None else inputs
    workload = function.configure(*arguments, *outputs, *parameters, **named)
    workload.run()
    for result, meaning in zip(outputs, workload.evaluate([each and each.data for each in inputs])):
        assert (result.data.dtype, result.data.shape) == (result.info.dtype, result.info.shape)
        if result.info.data_type.is_real:
            # Kernels may reorder sums.
            np.testing.assert_allclose(result.data, meaning, rtol=1e-4, atol=1e-5)
        else:
            np.testing.assert_array_equal(result.data, meaning)
    return outputs


def run(function, inputs, *parameters, into=None, **named):
    return run_all(function, inputs, [into or acl.Tensor()], *parameters, **named)[0]
