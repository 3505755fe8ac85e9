name: napari-coopcut
display_name: CoopCut
