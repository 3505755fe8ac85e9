"""Centre lines: pinholes are filled, the mask is thinned, spurs are pruned, and widths are read."""
