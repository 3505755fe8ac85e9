"""The two U-Nets, in PyTorch. The product runs their ONNX exports."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

LEAST_STROKE = 1e-3


def convolution(inputs, outputs, stride=1):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Modulation(nn.Module):
    """Scales and shifts each feature by a function of a vector (FiLM, Perez et al. 2018)."""

    def __init__(self, inputs, features):
        super().__init__()
        self.hidden = nn.Linear(inputs, 64)
        self.out = nn.Linear(64, 2 * features)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, features, vector):
        scale, shift = self.out(self.hidden(vector).relu())[..., None, None].chunk(2, dim=1)
        return features * (1 + scale) + shift


class UNet(nn.Module):
    def __init__(self, planes, widths, outputs):
        super().__init__()
        self.first = convolution(planes, widths[0])
        self.down = nn.ModuleList(convolution(a, b, stride=2) for a, b in pairwise(widths))
        self.across = nn.ModuleList(convolution(width, width) for width in widths[1:])
        self.bottom = convolution(widths[-1], widths[-1])
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(convolution(width, width) for width in widths[:-1])
        self.last = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, planes, *context):
        """Return logits. `modulate` may change the features after each stride."""
        skips = [self.first(planes)]
        for level, (down, across) in enumerate(zip(self.down, self.across, strict=True)):
            skips.append(across(self.modulate(level, down(skips[-1]), planes, *context)))
        features = skips.pop()
        features = features + self.bottom(features)
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            features = up(skips.pop() + functional.interpolate(narrow(features), scale_factor=2))
        return self.last(features)


class CoarseNetwork(UNet):
    """Sees whole slices. Each level is modulated by its mean features under each kind of stroke.

    The first two planes are the strokes. `same_image[i, j]` is 1 where slices i and j belong to
    one volume, so that a slice with no strokes learns from those that have some.
    """

    WIDTHS = (16, 32, 64, 96, 96)

    def __init__(self, planes, summary):
        super().__init__(planes, self.WIDTHS, outputs=2)
        self.modulations = nn.ModuleList(
            Modulation(3 * width + summary, width) for width in self.WIDTHS[1:]
        )

    def modulate(self, level, features, planes, summary, same_image):
        strokes = functional.avg_pool2d(planes[:, :2], 2 ** (level + 1)).flatten(2)
        sums = strokes @ features.flatten(2).transpose(1, 2)
        sums = (same_image @ sums.flatten(1)).reshape(-1, 2, self.WIDTHS[level + 1])
        means = sums / ((same_image @ strokes.sum(2))[..., None] + LEAST_STROKE)
        vector = torch.cat([means.flatten(1), features.mean((2, 3)), summary], dim=1)
        return self.modulations[level](features, vector)


class FineNetwork(UNet):
    """Sees any window. Only its small levels are modulated, where that costs little time."""

    WIDTHS = (16, 32, 48, 64)

    def __init__(self, planes, summary):
        super().__init__(planes, self.WIDTHS, outputs=2)
        self.modulations = nn.ModuleList(Modulation(summary, width) for width in self.WIDTHS[2:])

    def modulate(self, level, features, planes, summary, same_image):
        return self.modulations[level - 1](features, summary) if level else features
