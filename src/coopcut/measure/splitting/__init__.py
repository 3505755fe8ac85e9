"""Separating the objects of a mask, touching ones too."""
