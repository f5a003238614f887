"""Train a tiny CNN on drawn shapes, and write the models and the picture in this folder.

    python examples/build_shapes_model.py

shapes.tflite is int8 with its labels packed inside. shapes_float.onnx is the float original, and shapes.onnx
that original as ONNX Runtime's quantizer leaves it. Training is plain NumPy and takes about a minute.
"""

import zipfile
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper
from onnxruntime import quantization
from PIL import Image, ImageDraw

Array = np.ndarray[Any, Any]
Layer = tuple[Array, Array]

FOLDER = Path(__file__).parent
LABELS = ("circle", "triangle", "square", "star")
SIZE = 32
# Output channels and stride of each 3 x 3 convolution. A mean and a dense layer follow.
CONVOLUTIONS = ((16, 2), (16, 1), (32, 2), (32, 1))


def draw_shape(label: str, size: int, random: np.random.Generator) -> Image.Image:
    """A shape of any colour, place and angle, drawn large so that its edges come out smooth."""
    colours = [tuple(random.integers(low, low + 120, 3)) for low in random.permutation([0, 136])]
    image = Image.new("RGB", (4 * size, 4 * size), colours[0])
    radii = {"circle": [1.0] * 40, "triangle": [1.0] * 3, "square": [1.0] * 4, "star": [1.0, 0.45] * 5}[label]
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False) + random.uniform(0, 2 * np.pi)
    corners = np.array(radii)[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    corners = corners * random.uniform(0.25, 0.42) + random.uniform(0.42, 0.58, 2)
    ImageDraw.Draw(image).polygon((corners * 4 * size).ravel().tolist(), colours[1])
    return image.reduce(4)


def examples(count: int, random: np.random.Generator) -> tuple[Array, Array]:
    classes = random.integers(len(LABELS), size=count)
    pixels = np.stack([np.asarray(draw_shape(LABELS[number], SIZE, random)) for number in classes])
    return (pixels.astype(np.float32) - 128) / 128, classes


def patches(images: Array, stride: int) -> Array:
    """Each 3 x 3 window as a row."""
    windows = sliding_window_view(images, (3, 3), axis=(1, 2))[:, ::stride, ::stride]
    return windows.transpose(0, 1, 2, 4, 5, 3).reshape(*windows.shape[:3], -1)


def forward(layers: Sequence[Layer], images: Array) -> list[Array]:
    """The input, each convolution's result, their mean, and the logits."""
    values = [images]
    for (weights, bias), (_, stride) in zip(layers, CONVOLUTIONS):
        values.append(np.maximum(np.tensordot(patches(values[-1], stride), weights, (3, 1)) + bias, 0))
    values.append(values[-1].mean(axis=(1, 2)))
    return [*values, values[-1] @ layers[-1][0].T + layers[-1][1]]


def gradients(layers: Sequence[Layer], images: Array, classes: Array) -> Iterator[Layer]:
    """Of the cross-entropy, last layer first."""
    *maps, features, logits = forward(layers, images)
    slope = np.exp(logits - logits.max(axis=1, keepdims=True))
    slope = slope / slope.sum(axis=1, keepdims=True) - np.eye(len(LABELS), dtype=np.float32)[classes]
    yield slope.T @ features, slope.sum(axis=0)
    slope = (slope @ layers[-1][0])[:, None, None] / maps[-1][0, ..., 0].size
    for index, (_, stride) in reversed(list(enumerate(CONVOLUTIONS))):
        slope = slope * (maps[index + 1] > 0)
        yield (
            np.tensordot(slope, patches(maps[index], stride), ([0, 1, 2], [0, 1, 2])),
            slope.sum(axis=(0, 1, 2)),
        )
        taps = np.tensordot(slope, layers[index][0], 1).reshape(*slope.shape[:3], 3, 3, -1)
        slope, span = np.zeros_like(maps[index]), taps.shape[1] * stride
        for row, column in np.ndindex(3, 3):
            slope[:, row : row + span : stride, column : column + span : stride] += taps[:, :, :, row, column]


def train(images: Array, classes: Array, random: np.random.Generator, steps: int = 5000) -> list[Layer]:
    """Adam, with a rate that falls to zero."""
    widths = [3, *(channels for channels, _ in CONVOLUTIONS)]
    shapes = [*((made, 9 * read) for read, made in pairwise(widths)), (len(LABELS), widths[-1])]
    layers: list[Layer] = [
        (random.normal(0, (2 / read) ** 0.5, (made, read)).astype(np.float32), np.zeros(made, np.float32))
        for made, read in shapes
    ]
    parameters = [array for layer in reversed(layers) for array in layer]
    moments = [np.zeros((2, *array.shape), np.float32) for array in parameters]
    for step in range(steps):
        batch = random.integers(len(images), size=32)
        slopes = [array for layer in gradients(layers, images[batch], classes[batch]) for array in layer]
        for array, slope, (mean, square) in zip(parameters, slopes, moments):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            array -= 0.004 * (1 - step / steps) * mean / (np.sqrt(square) + 1e-8)
    return layers


def table(kind: Any, **fields: Any) -> Any:
    made = kind()
    vars(made).update(fields)
    return made


class TFLiteWriter:
    """A chain of int8 operators."""

    def __init__(self) -> None:
        self.graph = table(schema.SubGraphT, tensors=[], operators=[], inputs=[0])
        self.model = table(
            schema.ModelT, version=3, subgraphs=[self.graph], buffers=[schema.BufferT()], operatorCodes=[]
        )
        self.last = self.tensor("image", (1, SIZE, SIZE, 3), [1 / 128], 0)

    def tensor(
        self, name: str, shape: Sequence[int], scales: Any, offset: int, data: Array | None = None
    ) -> int:
        tensor = table(schema.TensorT, name=name, shape=list(shape), type=schema.TensorType.INT8)
        offsets = [offset] * len(scales)
        tensor.quantization = table(schema.QuantizationParametersT, scale=list(scales), zeroPoint=offsets)
        if data is None:
            tensor.shapeSignature = [-1, *shape[1:]]
        else:
            tensor.type, tensor.buffer = (
                getattr(schema.TensorType, data.dtype.name.upper()),
                len(self.model.buffers),
            )
            self.model.buffers.append(table(schema.BufferT, data=np.frombuffer(data.tobytes(), np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def activation(self, name: str, samples: Array) -> int:
        low, high = min(samples.min(), 0), samples.max()
        scale = float(high - low) / 255
        return self.tensor(name, (1, *samples.shape[1:]), [scale], round(-128 - low / scale))

    def weights(self, name: str, layer: Layer, shape: Sequence[int], scales: Array) -> list[int]:
        weights = np.rint(layer[0] / scales[:, None]).astype(np.int8).reshape(shape)
        bias_scales = scales * self.graph.tensors[self.last].quantization.scale[0]
        bias = np.rint(layer[1] / bias_scales).astype(np.int32)
        return [
            self.tensor(f"{name}/weights", weights.shape, scales, 0, weights),
            self.tensor(f"{name}/bias", bias.shape, bias_scales, 0, bias),
        ]

    def operator(self, name: str, constants: list[int], output: int, options: str, **values: Any) -> None:
        code = getattr(schema.BuiltinOperator, name)
        operator = table(schema.OperatorT, inputs=[self.last, *constants], outputs=[output])
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
        operator.builtinOptions = table(getattr(schema, f"{options}T"), **values)
        self.model.operatorCodes.append(
            table(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code)
        )
        self.graph.operators.append(operator)
        self.last = output
        self.graph.outputs = [output]


def write_tflite(path: Path, layers: Sequence[Layer], samples: Array) -> None:
    writer, values = TFLiteWriter(), forward(layers, samples)
    for number, (layer, (channels, stride)) in enumerate(zip(layers, CONVOLUTIONS), 1):
        constants = writer.weights(
            f"conv{number}", layer, (channels, 3, 3, -1), abs(layer[0]).max(axis=1) / 127
        )
        options = {
            "padding": schema.Padding.VALID,
            "fusedActivationFunction": schema.ActivationFunctionType.RELU,
        }
        output = writer.activation(f"conv{number}", values[number])
        writer.operator(
            "CONV_2D", constants, output, "Conv2DOptions", strideW=stride, strideH=stride, **options
        )
    axes = writer.tensor("axes", [2], [], 0, np.array([1, 2], np.int32))
    writer.operator("MEAN", [axes], writer.activation("features", values[-2]), "ReducerOptions")
    dense = layers[-1]
    constants = writer.weights("logits", dense, dense[0].shape, abs(dense[0]).max(keepdims=True)[0] / 127)
    writer.operator(
        "FULLY_CONNECTED", constants, writer.activation("logits", values[-1]), "FullyConnectedOptions"
    )
    scores = writer.tensor("scores", (1, len(LABELS)), [1 / 256], -128)
    writer.operator("SOFTMAX", [], scores, "SoftmaxOptions", beta=1.0)
    builder = flatbuffers.Builder()
    builder.Finish(writer.model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo("labels.txt"), "\n".join(LABELS))


def write_onnx(path: Path, layers: Sequence[Layer]) -> None:
    nodes, constants, last = [], {}, "image"

    def add(kind: str, name: str, *parameters: Array, **attributes: Any) -> str:
        named = dict(zip([f"{name}/weights", f"{name}/bias"], parameters))
        constants.update(named)
        nodes.append(helper.make_node(kind, [last, *named], [name], name, **attributes))
        return name

    for number, ((weights, bias), (channels, stride)) in enumerate(zip(layers, CONVOLUTIONS), 1):
        weights = weights.reshape(channels, 3, 3, -1).transpose(0, 3, 1, 2)
        last = add("Conv", f"sums{number}", weights, bias, strides=[stride, stride])
        last = add("Relu", f"conv{number}")
    last = add("GlobalAveragePool", "mean")
    last = add("Flatten", "features")
    last = add("Gemm", "logits", *layers[-1], transB=1)
    add("Softmax", "scores")
    graph = helper.make_graph(
        nodes,
        "shapes",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 3, SIZE, SIZE])],
        [helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, ["batch", len(LABELS)])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


class Samples(quantization.CalibrationDataReader):
    def __init__(self, images: Array) -> None:
        self._batches = [{"image": images.transpose(0, 3, 1, 2)}]

    def get_next(self) -> dict[str, Array] | None:
        return self._batches.pop() if self._batches else None


def main() -> None:
    random = np.random.default_rng(0)
    images, classes = examples(20000, random)
    layers = train(images, classes, random)
    unseen, truth = examples(1000, random)
    print(
        f"float accuracy on new drawings: {np.mean(forward(layers, unseen)[-1].argmax(axis=1) == truth):.1%}"
    )
    write_tflite(FOLDER / "shapes.tflite", layers, images[:500])
    write_onnx(FOLDER / "shapes_float.onnx", layers)
    quantization.quantize_static(
        FOLDER / "shapes_float.onnx", FOLDER / "shapes.onnx", Samples(images[:500]), per_channel=True
    )
    (FOLDER / "shapes_labels.txt").write_text("".join(f"{label}\n" for label in LABELS))
    draw_shape("star", 128, random).save(FOLDER / "star.png", optimize=True)


if __name__ == "__main__":
    main()
