"""Images, strokes and masks on disk. Every front end reads and writes through here."""

from coopcut.io.cases import Case, read_case
from coopcut.io.folders import Pair, Pairing, find_images, pair_folders
from coopcut.io.formats import SUFFIXES, split_name
from coopcut.io.images import Image, image_size, open_image, read_image
from coopcut.io.labels import read_initial, read_mask, read_strokes
from coopcut.io.writing import encode_mask, mask_suffix, write_mask

__all__ = [
    "SUFFIXES",
    "Case",
    "Image",
    "Pair",
    "Pairing",
    "encode_mask",
    "find_images",
    "image_size",
    "mask_suffix",
    "open_image",
    "pair_folders",
    "read_case",
    "read_image",
    "read_initial",
    "read_mask",
    "read_strokes",
    "split_name",
    "write_mask",
]
