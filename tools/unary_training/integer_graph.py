"""A network as an ONNX graph in 8-bit integers, which is over twice as fast as floats.

Features have their channels last. A feature is (level − zero) · step, with levels from 0 to 255.
"""

from typing import NamedTuple

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch.nn.utils.fusion import fuse_conv_bn_eval

from unary_training.networks import LEAST_STROKE, CoarseNetwork

RUNTIME = "com.microsoft"  # ONNX Runtime's own operators take channels last.
HEAVIEST_WEIGHT = 63  # Without VNNI, x86 adds pairs of products in 16 bits, which 127 overflows.
OUTLYING = 1e-5  # The share of sampled features that is clipped at each end.
LOGIT_STEP = 0.1
DAMPING = 0.01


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


def patches_for(weight, values):
    """Return a sample of what a convolution reads, as (input, patch)."""
    values = values.repeat(1, weight.shape[1] // values.shape[1], 1, 1)
    side = weight.shape[-1]
    patches = torch.nn.functional.unfold(values, side, padding=side // 2, stride=3)
    return patches.transpose(0, 1).flatten(1)


def rounded(weights, patches):
    """Round each input's weights, and let later ones make up for it (Frantar et al. 2023)."""
    spread, weights = patches.cov().double(), weights.double()
    spread += DAMPING * spread.diag().mean().clamp(min=1e-8) * torch.eye(len(spread))
    shares = torch.linalg.cholesky(spread.inverse(), upper=True)
    for at, share in enumerate(shares):
        error = weights[:, at] - weights[:, at].round().clamp(-HEAVIEST_WEIGHT, HEAVIEST_WEIGHT)
        weights -= error.outer(share / share[at])
    return weights.round().float()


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
        exact, patches = weight.flatten(1) / steps[:, None], patches_for(weight, features.values)
        levels = rounded(exact, patches)
        # The bias makes up for what rounding the weights adds on average.
        bias = bias / steps + (exact - levels) @ patches.mean(1)
        offsets = (bias / features.step).round().to(torch.int32).numpy()
        levels = levels.reshape(weight.shape).to(torch.int8)
        weights = levels.numpy(), steps.numpy(), np.zeros(len(steps), np.int8)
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

    def linear(self, name, weight, bias):
        return self("Gemm", name, weight.detach().numpy(), bias.detach().numpy(), transB=1)

    def modulated(self, floats, hidden, modulation, values):
        """Scale and shift float features by a modulation, given its hidden layer's sums."""
        hidden, (weight, bias) = self("Relu", hidden), modulation.out.parameters()
        weights, biases = weight.chunk(2), bias.chunk(2)
        gain, shift = (
            self("Unsqueeze", self.linear(hidden, weights[half], biases[half] + one), [1, 2])
            for half, one in enumerate((1, 0))
        )
        return self.quantised(self("Add", self("Mul", floats, gain), shift), values)

    def coarse_sums(self, floats, strokes, modulation):
        """Return the hidden sums of `CoarseNetwork.modulate`, for the slices of one image."""
        weight, bias = modulation.hidden.parameters()
        width, strokes = modulation.out.out_features // 2, self("Reshape", strokes, [2, -1])
        sums = self("MatMul", strokes, self("Reshape", floats, [-1, width]))
        counts = self("Add", self("ReduceSum", strokes, [1]), np.float32(LEAST_STROKE))
        means = self("Reshape", self("Div", sums, counts), [1, -1])
        of_slice = self("ReduceMean", floats, axes=[1, 2], keepdims=0)
        parts = weight.split([2 * width, width, weight.shape[1] - 3 * width], dim=1)
        inputs = zip((means, of_slice, "summary"), parts, strict=True)
        return self("Sum", *(self.linear(name, part, bias / 3) for name, part in inputs))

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
def integer_model(network, planes, summaries, same_image):
    """Return a network in integers, with the ranges that it has on these samples.

    The graph takes (plane, slice, rows, columns), and what to add before and after each axis of
    (slice, rows, columns, plane) to make whole strides.
    """
    graph, is_coarse = Graph(), isinstance(network, CoarseNetwork)
    features = graph.quantised("planes", planes)
    last_channels = graph("Transpose", features.name, perm=[1, 2, 3, 0])
    features = features._replace(name=graph("Pad", last_channels, "padding", mode="edge"))
    if is_coarse:
        padding = graph("Gather", "padding", [3, 0, 1, 2, 7, 4, 5, 6])
        strokes = graph("Pad", graph("Slice", "planes", [0], [2]), padding, mode="edge")
    skips = [graph.layer(features, network.first)]
    for level, (down, across) in enumerate(zip(network.down, network.across, strict=True)):
        features = graph.layer(skips[-1], down)
        if is_coarse or level:
            values = network.modulate(level, features.values, planes, summaries, same_image)
            floats = graph("DequantizeLinear", *features[:3])
            modulation = network.modulations[level if is_coarse else level - 1]
            if is_coarse:
                strokes = graph("AveragePool", strokes, kernel_shape=[2, 2], strides=[2, 2])
                hidden = graph.coarse_sums(floats, strokes, modulation)
            else:
                hidden = graph.linear("summary", *modulation.hidden.parameters())
            features = graph.modulated(floats, hidden, modulation, values)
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
    whole = helper.make_graph(graph.nodes, "unet", inputs, outputs, graph.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
    return helper.make_model(whole, opset_imports=versions, ir_version=8)
