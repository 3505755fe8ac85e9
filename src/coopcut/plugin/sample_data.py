"""The entries of File ▸ Open Sample: each is an image with strokes."""

from functools import partial

from coopcut.plugin.state.layers.opening import sample_layers

tripod = partial(sample_layers, "tripod")
retina = partial(sample_layers, "retina")
beetle = partial(sample_layers, "beetle")
neuron = partial(sample_layers, "neuron")
vessel = partial(sample_layers, "vessel")
nuclei = partial(sample_layers, "nuclei")
