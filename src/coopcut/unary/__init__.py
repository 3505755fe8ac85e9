"""Each object's log-odds at each pixel. A segmentation enters through `builder.UnaryBuilder`."""
