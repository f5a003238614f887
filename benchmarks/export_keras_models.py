"""Convert Keras networks to TFLite with the usual converter, as further subjects for the race.

Their weights are random, since only their speed and exactness matter. Needs tensorflow, in an environment of its own.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import applications, layers


def audio_network() -> keras.Model:
    """Separable 1-D convolutions over 128 frames of 64 features."""
    source = value = keras.Input((128, 64))
    for width, size in ((128, 11), (64, 13), (64, 15), (64, 17), (128, 29)):
        value = layers.ReLU()(
            layers.BatchNormalization()(layers.SeparableConv1D(width, size, padding="same")(value))
        )
    value = layers.GlobalAveragePooling1D()(layers.Conv1D(128, 3, activation="relu")(value))
    return keras.Model(source, layers.Dense(35, activation="softmax")(value))


def dilated_audio_network() -> keras.Model:
    """Residual blocks of dilated 1-D convolutions over 256 frames of 40 features."""
    source = keras.Input((256, 40))
    value = layers.Conv1D(96, 3, padding="same")(source)
    for dilation in (1, 2, 4, 8):
        branch = layers.Conv1D(96, 3, padding="same", dilation_rate=dilation, activation="relu")(value)
        value = layers.Add()([value, layers.Conv1D(96, 1)(branch)])
    return keras.Model(source, layers.Dense(12, activation="softmax")(layers.GlobalMaxPooling1D()(value)))


def _image_network(
    family: Callable[..., keras.Model], side: int, **options: object
) -> Callable[[], keras.Model]:
    return lambda: family(input_shape=(side, side, 3), weights=None, **options)


NETWORKS = {
    "audio_1d_int8": audio_network,
    "densenet121_128_int8": _image_network(applications.DenseNet121, 128),
    "efficientnet_b0_int8": _image_network(applications.EfficientNetB0, 224),
    "mobilenet_v1_0.75_192_int8": _image_network(applications.MobileNet, 192, alpha=0.75),
    "mobilenet_v2_0.5_160_int8": _image_network(applications.MobileNetV2, 160, alpha=0.5),
    "mobilenet_v2_0.75_192_float": _image_network(applications.MobileNetV2, 192, alpha=0.75),
    "mobilenet_v3_small_float": _image_network(applications.MobileNetV3Small, 224),
    "mobilenet_v3_small_int8": _image_network(applications.MobileNetV3Small, 224),
    "audio_dilated_int8": dilated_audio_network,
    "efficientnet_b0_160_float": _image_network(applications.EfficientNetB0, 160),
    "efficientnet_v2_b0_192_int8": _image_network(applications.EfficientNetV2B0, 192),
    "inception_v3_149_int8": _image_network(applications.InceptionV3, 149),
    "mobilenet_v1_0.5_160_float": _image_network(applications.MobileNet, 160, alpha=0.5),
    "mobilenet_v2_1.3_128_int8": _image_network(applications.MobileNetV2, 128, alpha=1.3),
    "mobilenet_v3_large_0.75_192_int8": _image_network(applications.MobileNetV3Large, 192, alpha=0.75),
    "resnet50_v2_160_int8": _image_network(applications.ResNet50V2, 160),
    "xception_150_int8": _image_network(applications.Xception, 150),
}


def convert(network: keras.Model, quantized: bool) -> bytes:
    samples = np.random.default_rng(0).uniform(-1, 1, (4, *network.input_shape[1:])).astype(np.float32)
    # Statistics from real activations keep a random network's signal from dying out.
    for layer in network.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    network(samples, training=True)
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    if quantized:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([sample[None]] for sample in samples)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(NETWORKS), help=", ".join(NETWORKS))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.names:
        keras.utils.set_random_seed(0)
        content = convert(NETWORKS[name](), quantized=name.endswith("int8"))
        (arguments.folder / f"{name}.tflite").write_bytes(content)


if __name__ == "__main__":
    main()
