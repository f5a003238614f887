"""Pooling, reductions and normalizations."""

from armnn_py.frontends.tflite.importers.weighted import padding_of
from armnn_py.frontends.tflite.node import Importer, Node, fused_clamp, integers
from armnn_py.graph.operators.reducing import Pooling, Reduce, Softmax
from armnn_py.numerics.pooling import PoolingAlgorithm
from armnn_py.numerics.reduction import ReduceOperation
from armnn_py.numerics.windows import Window


def _pooling(algorithm: PoolingAlgorithm) -> Importer:
    def importer(node: Node) -> None:
        options = node.options("Pool2D")
        size, strides = (
            (options.FilterHeight(), options.FilterWidth()),
            (options.StrideH(), options.StrideW()),
        )
        window = Window(size, strides, (1, 1), padding_of(options))
        # TFLite pools the stored values, and reads its activation in the output's quantization.
        images = node.relabeled(node.input(), node.output.info)
        node.emit(Pooling(algorithm, window, activation=fused_clamp(options)), images)

    return importer


def _reduction(operation: ReduceOperation) -> Importer:
    def importer(node: Node) -> None:
        keep_dims = node.options("Reducer").KeepDims()
        write = node.move if operation in (ReduceOperation.Max, ReduceOperation.Min) else node.emit
        write(
            *node.by_value(
                lambda axes: Reduce(operation, integers(axes), keep_dims), node.input(0), node.input(1)
            )
        )

    return importer


BUILTIN: dict[str, Importer] = {
    "AVERAGE_POOL_2D": _pooling(PoolingAlgorithm.Average),
    "MAX_POOL_2D": _pooling(PoolingAlgorithm.Max),
    "MEAN": _reduction(ReduceOperation.Mean),
    "SOFTMAX": lambda node: node.emit(Softmax(-1, node.options("Softmax").Beta()), node.input()),
}
