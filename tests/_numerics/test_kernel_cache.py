import os
import subprocess
import sys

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
