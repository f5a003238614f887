"""Exports and quantizes public models with the usual tools, as further subjects for the race.

    pip install torch transformers onnx onnxscript onnxruntime pillow
    python benchmarks/export_models.py OUTPUT_FOLDER PHOTO_FOLDER [NAME...]

Beside each NAME.onnx goes NAME.npz, with one set of inputs by name. The photos calibrate static quantization.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch
import transformers
from onnxruntime import quantization
from onnxruntime.quantization.shape_inference import quant_pre_process
from PIL import Image

Feed = dict[str, npt.NDArray[np.generic]]

SENTENCE = "A gorgeous, witty and seductive movie, though its last act goes on for far too long."
TOKENS = 128
SAMPLE_RATE = 16000


def photo_feeds(repository: str, photos: Path) -> list[Feed]:
    processor = transformers.AutoImageProcessor.from_pretrained(repository)
    images = [Image.open(path).convert("RGB") for path in sorted(photos.glob("*.jpg"))]
    return [{"pixel_values": processor(image, return_tensors="np")["pixel_values"]} for image in images]


def text_feeds(repository: str, _: Path) -> list[Feed]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    tokens = tokenizer(SENTENCE, padding="max_length", max_length=TOKENS, return_tensors="np")
    return [{name: tokens[name] for name in ("input_ids", "attention_mask")}]


def sound_feeds(repository: str, _: Path) -> list[Feed]:
    seconds = np.arange(5 * SAMPLE_RATE) / SAMPLE_RATE
    extractor = transformers.AutoFeatureExtractor.from_pretrained(repository)
    features = extractor(np.sin(2000 * seconds**2), sampling_rate=SAMPLE_RATE, return_tensors="np")
    return [{"input_features": features["input_features"]}]


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds: Sequence[Feed]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def quantize_dynamically(source: Path, target: Path, _: Sequence[Feed]) -> None:
    quantization.quantize_dynamic(source, target, weight_type=quantization.QuantType.QUInt8)


def quantize_per_channel(source: Path, target: Path, feeds: Sequence[Feed]) -> None:
    quantization.quantize_static(source, target, Calibration(feeds), per_channel=True)


def keep_float(source: Path, target: Path, _: Sequence[Feed]) -> None:
    target.write_bytes(source.read_bytes())


def classifier(repository: str) -> torch.nn.Module:
    return transformers.AutoModelForImageClassification.from_pretrained(repository)


def text_classifier(repository: str) -> torch.nn.Module:
    return transformers.AutoModelForSequenceClassification.from_pretrained(repository)


def encoder(repository: str) -> torch.nn.Module:
    return transformers.AutoModel.from_pretrained(repository)


def speech_encoder(repository: str) -> torch.nn.Module:
    return transformers.WhisperModel.from_pretrained(repository).get_encoder()


@dataclass(frozen=True)
class Recipe:
    """The first `free_axes` axes of every input may change between calls."""

    repository: str
    load: Callable[[str], torch.nn.Module]
    feeds: Callable[[str, Path], list[Feed]]
    quantize: Callable[[Path, Path, Sequence[Feed]], None]
    free_axes: int = 1


RECIPES = {
    "distilbert_dynamic": Recipe(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        text_classifier,
        text_feeds,
        quantize_dynamically,
        2,
    ),
    "whisper_tiny_encoder_dynamic": Recipe(
        "openai/whisper-tiny", speech_encoder, sound_feeds, quantize_dynamically
    ),
    "resnet50_qdq": Recipe("microsoft/resnet-50", classifier, photo_feeds, quantize_per_channel),
    "resnet18_float": Recipe("microsoft/resnet-18", classifier, photo_feeds, keep_float),
    "vit_base_qdq": Recipe("google/vit-base-patch16-224", classifier, photo_feeds, quantize_per_channel),
    "dinov2_small_qdq": Recipe("facebook/dinov2-small", encoder, photo_feeds, quantize_per_channel),
    "e5_small_dynamic": Recipe("intfloat/e5-small-v2", encoder, text_feeds, quantize_dynamically, 2),
    "resnet50_float": Recipe("microsoft/resnet-50", classifier, photo_feeds, keep_float),
    "whisper_base_encoder_dynamic": Recipe(
        "openai/whisper-base", speech_encoder, sound_feeds, quantize_dynamically
    ),
}


def export(recipe: Recipe, target: Path, photos: Path) -> None:
    feeds = recipe.feeds(recipe.repository, photos)
    # The exporter takes an axis of size one to be fixed.
    example = {name: torch.from_numpy(np.concatenate([array, array])) for name, array in feeds[0].items()}
    free = dict.fromkeys(range(recipe.free_axes), torch.export.Dim.DYNAMIC)
    with tempfile.TemporaryDirectory() as scratch:
        exported, prepared = Path(scratch, "exported.onnx"), Path(scratch, "prepared.onnx")
        module = recipe.load(recipe.repository).eval()
        torch.onnx.export(
            module,
            (),
            exported,
            kwargs=example,
            dynamic_shapes=dict.fromkeys(example, free),
            external_data=False,
        )
        quant_pre_process(exported, prepared, skip_symbolic_shape=True)
        recipe.quantize(prepared, target, feeds)
    np.savez(target.with_suffix(".npz"), allow_pickle=False, **feeds[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("names", nargs="*", default=list(RECIPES), help=", ".join(RECIPES))
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in arguments.names:
        export(RECIPES[name], arguments.output / f"{name}.onnx", arguments.photos)


if __name__ == "__main__":
    main()
