"""Thin magicgui and Qt views of `coopcut.plugin.state`."""
