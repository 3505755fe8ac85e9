import ast
import os
import subprocess
import sys
from pathlib import Path

import coopcut

STEP = "from coopcut._numerics.kernels import inlined\n@inlined\ndef step():\n    return {}\n"
LOOP = """from coopcut._numerics.kernels import kernel
from step import step
@kernel
def loop():
    return step()
"""
RUN = "from loop import loop; print(loop(), sum(loop.stats.cache_hits.values()))"


def test_a_kernel_is_compiled_again_only_when_what_it_inlines_has_changed(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)
    said = []
    for value in (1, 1, 22):
        (tmp_path / "step.py").write_text(STEP.format(value))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", RUN]
        said.append(subprocess.check_output(command, cwd=tmp_path, env=environment).split())
    assert said == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]


def test_the_run_that_compiles_rounds_as_those_that_load_the_cache(tmp_path):
    fit = """
import numpy as np
from coopcut._numerics.perceptron import Perceptron
points = np.random.default_rng(0).random((3, 500))
options = {"hidden": [8], "steps": 80, "rate": 0.04, "decay": 3e-3}
print(Perceptron.fit(points, points[0] > 0.5, np.ones(500), **options)(points).tolist())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", fit]
    first, second = (subprocess.check_output(command, env=environment) for _ in range(2))
    assert first == second


def test_no_kernel_that_reorders_sums_is_called_by_another_kernel():
    functions = [
        node
        for path in Path(coopcut.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.FunctionDef) and node.decorator_list
    ]
    kinds = {function: ast.unparse(function.decorator_list[0]) for function in functions}
    reordering = {function.name for function, kind in kinds.items() if kind == "vector_kernel"}
    compiled = [it for it, kind in kinds.items() if kind.endswith(("kernel", "inlined"))]
    calls = [node for it in compiled for node in ast.walk(it) if isinstance(node, ast.Call)]
    assert len(reordering) > 10
    assert not reordering & {ast.unparse(call.func) for call in calls}
