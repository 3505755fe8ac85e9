"""What the widgets show and do, in plain Python on napari's models. It imports no Qt.

Imports point down this list:
`status`, `actions`, `session`, `loop`, `jobs`, `layers`, `project`.
"""
