import subprocess
import sys

import numpy as np

import coopcut


def loaded_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print('LOADED', *sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=True,
    )
    return set(output.stdout.split("LOADED")[1].split())


def test_help_imports_nothing_heavy():
    loaded = loaded_by("from coopcut.cli import main; main(['segment', '--help'])")
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "numba", "napari", "dask"}


def test_the_library_imports_no_window_and_nothing_gpl():
    loaded = loaded_by("import coopcut; [getattr(coopcut, name) for name in coopcut.__all__]")
    assert "coopcut.segmentation.segmenter" in loaded
    assert not loaded & {"napari", "qtpy", "PyQt6", "magicgui", "maxflow", "torch", "distributed"}


def test_a_folder_run_leaves_scipy_to_its_workers():
    loaded = loaded_by("import coopcut.runs.folder")
    assert "loky" in loaded
    assert not loaded & {"scipy.ndimage", "scipy.sparse", "scipy.linalg"}


def test_a_png_needs_no_other_formats_library(tmp_path):
    path = str(tmp_path / "a.png")
    loaded = loaded_by(
        f"import numpy; from coopcut import io; io.write_mask({path!r}, numpy.eye(9, dtype='u1')); "
        f"io.read_case({path!r}, {path!r})"
    )
    assert "PIL" in loaded
    assert not loaded & {"pint", "dask", "zarr", "nibabel", "tifffile", "SimpleITK", "numba"}


def test_strokes_and_a_model_load_no_part_of_scipy(tmp_path):
    strokes = np.eye(40, dtype="u1")
    strokes[9, 20:30] = 2
    np.save(image := tmp_path / "image.npy", strokes)
    coopcut.train([strokes], [strokes]).save(model := tmp_path / "model.coopcut")
    code = (
        f"import coopcut, numpy; a = numpy.load({str(image)!r}); coopcut.segment(a, a); "
        f"coopcut.segment(a, model=coopcut.Model.load({str(model)!r}))"
    )
    exec(code)  # Compiling loads some, so it is done here.
    assert not loaded_by(code) & {"scipy.linalg", "scipy.ndimage", "scipy.spatial", "sklearn"}
