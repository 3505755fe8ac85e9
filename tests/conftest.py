"""Loads pytest-qt only where Qt's libraries load, so that the other tests run anywhere."""

import importlib


def pytest_configure(config):
    try:
        importlib.import_module("qtpy.QtWidgets")
        importlib.import_module("pytestqt")
    except ImportError:
        return
    config.pluginmanager.import_plugin("pytestqt.plugin")
