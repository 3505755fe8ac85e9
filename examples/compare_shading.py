"""Compare the methods on a bundled sample under a hard-edged shadow, and write the page."""

import coopcut
from coopcut import samples
from coopcut.evaluate import METHODS

neuron = samples.neuron()
found = coopcut.compare(neuron.image, neuron.scribbles, neuron.truth, shade="shadow")
for method, error in found.summary().lowest_errors().items():
    print(f"{METHODS[method]}: {error:.2f}% of pixels wrong")
print("Wrote", found.save("compare_shading"))
