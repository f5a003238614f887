"""The network builder."""

from collections.abc import Sequence

from armnn_py.backends.compute.status import ErrorCode, Status
from armnn_py.errors import ModelError
from armnn_py.network.arithmetic import ElementwiseLayers, ReducingLayers, WeightedLayers
from armnn_py.network.movement import MovementLayers
from armnn_py.network.vision import VisionLayers
from armnn_py.runtime.loading import load
from armnn_py.runtime.options import DEFAULT_BACKENDS


class Network(ElementwiseLayers, WeightedLayers, ReducingLayers, MovementLayers, VisionLayers):
    """A graph built from Python, which `armnn_py.load` takes in place of a file. Images are NHWC.

    Each method adds a layer and returns its result, or raises ModelError if the layer makes no sense.
    """

    def validate(self, backends: Sequence[str] = DEFAULT_BACKENDS) -> Status:
        """Whether the network loads on these backends, and if not, why."""
        try:
            load(self, backends)
        except ModelError as refusal:
            return Status(ErrorCode.RUNTIME_ERROR, str(refusal))
        return Status()
