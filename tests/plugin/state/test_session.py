import subprocess
import sys


def test_the_state_imports_no_qt():
    code = """
import importlib, pkgutil, sys
from coopcut.plugin import state
for module in pkgutil.walk_packages(state.__path__, f"{state.__name__}."):
    importlib.import_module(module.name)
sys.exit(any(name.endswith("QtWidgets") for name in sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
