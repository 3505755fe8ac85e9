name: napari-coopcut
display_name: CoopCut
contributions:
  commands:
    - id: napari-coopcut.color
      title: Correct colour and shading
      python_name: coopcut.plugin.color_widget:ColorWidget
  widgets:
    - command: napari-coopcut.color
      display_name: Colour
