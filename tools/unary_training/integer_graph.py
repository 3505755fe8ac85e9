"""The fine network as an ONNX graph in 8-bit integers, which is over twice as fast as floats.

Features have their channels last. A feature is (level − zero) · step, with levels from 0 to 255.
"""

from typing import NamedTuple

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch.nn.utils.fusion import fuse_conv_bn_eval

RUNTIME = "com.microsoft"  # ONNX Runtime's own operators take channels last.
HEAVIEST_WEIGHT = 63  # Without VNNI, x86 adds pairs of products in 16 bits, which 127 overflows.
OUTLYING = 1e-5  # The share of sampled features that is clipped at each end.
LOGIT_STEP = 0.1


class Features(NamedTuple):
    """A tensor of the graph, with the float values that it stands for on some sample inputs."""

    name: str
    step: np.float32
    zero: np.uint8
    values: torch.Tensor


def scale_for(values):
    """Return the step and the zero at which 256 levels cover these values."""
    low, high = np.quantile(values.numpy(), [OUTLYING, 1 - OUTLYING])
    step = max(high - min(low, 0), 1e-6) / 255
    return np.float32(step), np.uint8(round(max(-low, 0) / step))


class Graph:
    def __init__(self):
        self.nodes, self.constants = [], []

    def __call__(self, operator, *inputs, **attributes):
        """Add a node, whose inputs are names or constants, and return its output's name."""
        names = [it if isinstance(it, str) else self.constant(it) for it in inputs]
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def constant(self, value):
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def quantised(self, name, values):
        scale = scale_for(values)
        return Features(self("QuantizeLinear", name, *scale), *scale, values)

    def reshaped(self, features, shape):
        return features._replace(name=self("Reshape", features.name, shape))

    def convolved(self, features, weight, bias, scale, **geometry):
        steps = weight.abs().amax((1, 2, 3)).clamp(min=1e-8) / HEAVIEST_WEIGHT
        levels = (weight / steps[:, None, None, None]).round().to(torch.int8)
        weights = levels.numpy(), steps.numpy(), np.zeros(len(steps), np.int8)
        offsets = (bias / (steps * features.step)).round().to(torch.int32).numpy()
        inputs = *features[:3], *weights, *scale, offsets
        return self("QLinearConv", *inputs, domain=RUNTIME, channels_last=1, **geometry)

    def layer(self, features, layer):
        """Add a convolution with its norm. Its ReLU is the clipping at a zero of 0."""
        fused, values = fuse_conv_bn_eval(layer[0], layer[1]), layer(features.values)
        scale, geometry = scale_for(values), {"strides": fused.stride, "pads": [1] * 4}
        name = self.convolved(features, fused.weight, fused.bias, scale, **geometry)
        return Features(name, *scale, values)

    def added(self, first, second, values):
        scale = scale_for(values)
        name = self("QLinearAdd", *first[:3], *second[:3], *scale, domain=RUNTIME)
        return Features(name, *scale, values)

    def modulated(self, features, modulation, summaries):
        def linear(name, weight, bias):
            return self("Gemm", name, weight.detach().numpy(), bias.detach().numpy(), transB=1)

        hidden = self("Relu", linear("summary", *modulation.hidden.parameters()))
        weights, biases = modulation.out.weight.chunk(2), modulation.out.bias.chunk(2)
        gain = linear(hidden, weights[0], biases[0] + 1)
        shift = linear(hidden, weights[1], biases[1])
        changed = self("Add", self("Mul", self("DequantizeLinear", *features[:3]), gain), shift)
        return self.quantised(changed, modulation(features.values, summaries))

    def joined(self, skip, features, narrow):
        """Add `narrow(features)` to `skip`, with each of its pixels made two by two.

        Resize is slow. So each pixel is computed twice side by side, and its row added to two.
        """
        values = narrow(features.values)
        scale, weight = scale_for(values), narrow.weight.repeat(2, 1, 1, 1)
        name = self.convolved(features, weight, narrow.bias.repeat(2), scale)
        line = self("ReduceProd", self("Shape", skip.name, start=2))
        pairs = self.reshaped(skip, self("Concat", [-1, 2], line, axis=0))
        rows = self.reshaped(Features(name, *scale, values), self("Concat", [-1, 1], line, axis=0))
        total = skip.values + torch.nn.functional.interpolate(values, scale_factor=2)
        return self.reshaped(self.added(pairs, rows, total), self("Shape", skip.name))

    def logits(self, features, last):
        """Add the last layer, on eight pixels at once: the quick kernels give 16 outputs."""
        weight = torch.block_diag(*[last.weight.flatten(1)] * 8)[..., None, None]
        scale = np.float32(LOGIT_STEP), np.uint8(128)
        eights = self.reshaped(features, [0, 0, -1, 8 * last.in_channels])
        levels = self.convolved(eights, weight, last.bias.repeat(8), scale)
        levels = self("Reshape", levels, [0, 0, -1, last.out_channels])
        return self("DequantizeLinear", self("Transpose", levels, perm=[3, 0, 1, 2]), *scale)


@torch.no_grad()
def integer_model(network, planes, summaries):
    """Return a `FineNetwork` in integers, with the ranges that it has on these samples."""
    graph = Graph()
    features = graph.quantised("planes", planes)
    last_channels = graph("Transpose", features.name, perm=[1, 2, 3, 0])
    features = features._replace(name=graph("Pad", last_channels, "padding", mode="edge"))
    skips = [graph.layer(features, network.first)]
    for level, (down, across) in enumerate(zip(network.down, network.across, strict=True)):
        features = graph.layer(skips[-1], down)
        if level:
            features = graph.modulated(features, network.modulations[level - 1], summaries)
        skips.append(graph.layer(features, across))
    features = skips.pop()
    change = graph.layer(features, network.bottom)
    features = graph.added(features, change, features.values + change.values)
    for narrow, up in zip(network.narrow[::-1], network.up[::-1], strict=True):
        features = graph.layer(graph.joined(skips.pop(), features, narrow), up)
    logits = graph.logits(features, network.last)

    tensor, single = helper.make_tensor_value_info, TensorProto.FLOAT
    inputs = [
        tensor("planes", single, [planes.shape[1], "slices", "rows", "columns"]),
        tensor("padding", TensorProto.INT64, [8]),
        tensor("summary", single, [1, summaries.shape[1]]),
    ]
    outputs = [tensor(logits, single, [None] * 4)]
    whole = helper.make_graph(graph.nodes, "fine", inputs, outputs, graph.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
    return helper.make_model(whole, opset_imports=versions, ir_version=8)
