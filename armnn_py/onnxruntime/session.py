"""ONNX Runtime's session, on a `Model`."""

import inspect
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import armnn_py
from armnn_py.errors import Error, InputError, unknown_name
from armnn_py.graph.tensor_shape import with_named_sizes
from armnn_py.onnxruntime.descriptions import ModelMetadata, NodeArg, node_args
from armnn_py.onnxruntime.environment import CPU_PROVIDER, session_defaults
from armnn_py.onnxruntime.errors import DamagedModel, Fail, FailedRun, NoSuchFile, Unsupported, compatible
from armnn_py.onnxruntime.io_binding import IOBinding
from armnn_py.onnxruntime.options import RunOptions, SessionOptions
from armnn_py.onnxruntime.values import OrtValue, as_arrays

if TYPE_CHECKING:
    from armnn_py.runtime.model import Model

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]

_TUNING_KEYWORDS = {"disabled_optimizers", "enable_fallback", "read_config_from_model"}


def _warn_of_absent(providers: Providers | None) -> None:
    """ONNX Runtime too goes on with the CPU."""
    for provider in [providers] if isinstance(providers, str) else providers or ():
        if (name := provider if isinstance(provider, str) else provider[0]) != CPU_PROVIDER:
            warnings.warn(f"provider {name!r} is not available, so {CPU_PROVIDER!r} is used", stacklevel=3)


def _load_keywords(options: SessionOptions, keywords: Mapping[str, Any]) -> dict[str, Any]:
    known = inspect.signature(armnn_py.load).parameters.keys()
    # ONNX Runtime passes over any keyword, so programs that misspell one work there.
    for name in sorted(keywords.keys() - known - _TUNING_KEYWORDS):
        warnings.warn(f"InferenceSession has no keyword {name!r}", stacklevel=3)
    given = {name: value for name, value in keywords.items() if name in known}
    return {"seed": session_defaults.seed, **options.load_keywords(), **given}


def _with_dimensions_fixed(model: "Model", sizes: Mapping[str, int]) -> "Model":
    declared = {each.name: each.shape for each in node_args(model.inputs, model.dimension_names)}
    shapes = with_named_sizes(declared, sizes)
    return model.with_options(shapes={**model.options.shapes, **shapes}) if shapes else model


def _save_copy(source: str | bytes, model: "Model", path: Path) -> None:
    """Programs load this file the next time. What we make of a model is in the disk cache, not in an ONNX file."""
    from armnn_py.runtime.source import Source

    if path.suffix == ".ort":
        raise Unsupported(f"optimized_model_filepath={str(path)!r} asks for the ORT format, which we lack")
    if not (isinstance(source, str) and path.exists() and path.samefile(source)):
        path.write_bytes(Source.of(source, None, model.options.limits).portable().read())


class InferenceSession:
    """Further keywords are those of `armnn_py.load`. `armnn_model` is the `Model` that does the work."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"a model is loaded from a path or bytes, not a {type(path_or_bytes).__name__}")
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"sess_options must be this module's SessionOptions, not {sess_options!r}")
        source = os.fspath(path_or_bytes)
        if isinstance(source, str) and not os.path.exists(source):
            raise NoSuchFile(f"{source}: there is no such file")
        # Packages read these two, for want of a public way.
        self._model_path = source if isinstance(source, str) else None
        self._model_bytes = source if isinstance(source, bytes) else None
        self._sess_options = options = sess_options or SessionOptions()
        _warn_of_absent(providers)
        if options.enable_profiling:
            warnings.warn("enable_profiling writes no file; use `armnn-py profile --trace`", stacklevel=2)
        try:
            model = armnn_py.load(source, **_load_keywords(options, keywords))
            self.armnn_model = model = _with_dimensions_fixed(model, options.dimension_overrides)
            if options.optimized_model_filepath:
                _save_copy(source, model, Path(options.optimized_model_filepath))
        except Error as failure:
            raise compatible(failure, DamagedModel) from failure
        self._inputs_meta = node_args(model.inputs, model.dimension_names)
        self._outputs_meta = node_args(model.outputs, model.dimension_names)
        self._reshaped_models: dict[tuple[Any, ...], Model] = {}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        if run_options is not None and run_options.terminate:
            raise Fail("the call was not made, because the terminate flag of its RunOptions is set")
        try:
            try:
                outputs = self.armnn_model.run(input_feed)
            except InputError:
                # The model checks its inputs before it does anything, so plain arrays need no second look here.
                outputs = self._run_converted(input_feed)
            if not output_names:
                return list(outputs.values())
            try:
                return [outputs[name] for name in output_names]
            except KeyError as missing:
                if isinstance(output_names, str):
                    raise TypeError(f"output_names must be a list of names, not {output_names!r}") from None
                raise unknown_name("output", missing.args[0], outputs) from None
        except Error as failure:
            raise compatible(failure, FailedRun) from failure

    def _run_converted(self, feed: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(feed, Mapping):
            raise InputError(f"input_feed must be a dict by input name, not a {type(feed).__name__}")
        arrays = as_arrays(feed, self.armnn_model.inputs, self.armnn_model.defaults)
        return self._model_taking(arrays).run(arrays)

    def _model_taking(self, arrays: Mapping[str, Any]) -> "Model":
        """ONNX Runtime takes any shape for an input that is declared a scalar, and programs pass [n] for n."""
        model = self.armnn_model
        shapes = {
            name: tuple(1 if size == 1 else None for size in array.shape)
            for name, info in model.inputs.items()
            if info.shape == () and isinstance(array := arrays.get(name), np.ndarray) and array.ndim
        }
        if not shapes:
            return model
        if (key := tuple(shapes.items())) not in self._reshaped_models:
            self._reshaped_models[key] = model.with_options(shapes={**model.options.shapes, **shapes})
        return self._reshaped_models[key]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feed = {name: value.content for name, value in input_dict_ort_values.items()}
        return list(map(OrtValue, self.run(output_names, feed, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread runs the model, and calls `callback(results, user_data, error message)`."""
        feed = dict(input_feed)

        def run_and_report() -> None:
            try:
                results, message = self.run(output_names, feed, run_options), ""
            except Exception as failure:
                results, message = [], str(failure)
            callback(results, user_data, message)

        threading.Thread(target=run_and_report, name="armnn-py run_async").start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        iobinding.run(run_options)

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs_meta

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs_meta

    def get_overridable_initializers(self) -> list[NodeArg]:
        return node_args(self.armnn_model.defaults, self.armnn_model.dimension_names)

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata.of(self.armnn_model.metadata)

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        _warn_of_absent(providers)

    def disable_fallback(self) -> None:
        """There is no other provider to fall back to."""

    def enable_fallback(self) -> None:
        """There is no other provider to fall back to."""

    def end_profiling(self) -> str:
        """The name of the profile's file, which is empty when there is none."""
        return ""
