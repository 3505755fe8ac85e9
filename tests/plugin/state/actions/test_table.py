import csv

import numpy as np

from coopcut import io
from coopcut.plugin.state.actions import saving, table


def test_the_table_and_the_mask_are_exported_in_physical_units(busy, scene, tmp_path):
    busy.do(table.export_table, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        kept, present = csv.DictReader(file)
    assert (kept["layer"], present["layer"]) == ("objects", "segmentation")
    assert float(present["area (µm²)"]) == np.count_nonzero(busy.mask) / 4
    assert "length (µm)" in kept
    busy.do(saving.export_mask, tmp_path / "mask.tif")
    mask = io.read_image(tmp_path / "mask.tif")
    assert mask.spacing == (0.5, 0.5)
    assert scene.matches(mask.data == 1, scene.first)
    assert scene.matches(mask.data == 2, scene.second)
