"""Segment Anything 2, through transformers. Nothing else here touches PyTorch."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from coopcut._shared.errors import InputError

PUBLISHED = "facebook/sam2"
# The network was trained on images with ImageNet's statistics.
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[
    ..., None, None
]
# The labels of a prompt's points.
OUTSIDE, INSIDE, FIRST_CORNER, LAST_CORNER = range(4)


class Network:
    """Published weights or those of a folder, on a GPU if there is one."""

    def __init__(self, name: str) -> None:
        # A model or saved work carries this name, and must not fetch a stranger's files.
        if not (name.startswith(PUBLISHED) or Path(name).is_dir()):
            raise InputError(
                f"sam_model {name!r} is no folder here, and only {PUBLISHED}… is downloaded. "
                "Give a folder that holds config.json and model.safetensors."
            )
        try:
            import torch
            from transformers import Sam2Config, Sam2Model
        except ImportError as error:
            raise InputError(
                f"SAM needs PyTorch and transformers ({error}). Install them with: "
                'pip install ".[sam]" in the project folder, or choose another appearance model.'
            ) from error
        try:
            # The published files are for video too, of which from_pretrained alone would warn.
            config = Sam2Config.from_dict(Sam2Config.get_config_dict(name)[0])
            # Weights in any other format are pickles.
            loaded: Any = Sam2Model.from_pretrained(
                name, config=config, use_safetensors=True, output_loading_info=True
            )
            model, report = loaded
            if report["missing_keys"]:
                raise ValueError("they are another network's")
        except Exception as error:  # The hub, the configuration and the reader each have their own.
            where = repr(name) if Path(name).is_dir() else f"{name!r}, which is no folder here"
            raise InputError(
                f"Cannot load SAM 2's weights from {where}: {str(error).partition(chr(10))[0]} "
                "Connect to the internet for the first use, or put config.json and "
                "model.safetensors in a folder and give --sam-model FOLDER."
            ) from error
        has_apple_gpu = torch.backends.mps.is_available()
        self._device = "cuda" if torch.cuda.is_available() else "mps" if has_apple_gpu else "cpu"
        self._torch, self._model = torch, model.to(self._device).eval()
        self._side = model.config.prompt_encoder_config.image_size

    def embed(self, rgb: np.ndarray) -> Any:
        """Encode (3, rows, columns) colours from 0 to 1. This is the slow step."""
        pixels = self._tensor((rgb.clip(0, 1) - MEAN) / DEVIATION)[None]
        square = self._torch.nn.functional.interpolate(
            pixels, (self._side, self._side), mode="bilinear", antialias=True
        )
        return self._model.get_image_embeddings(square.to(self._device))

    def masks(
        self, embedding: Any, points: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return three maps of logits over the image, and the IoU that each is expected to have.

        `points` are (row, column), as shares of the image's sides.
        """
        with self._torch.no_grad():
            answer = self._model(
                image_embeddings=embedding,
                input_points=self._tensor(points[:, ::-1] * self._side)[None, None].to(
                    self._device
                ),
                input_labels=self._tensor(labels).int()[None, None].to(self._device),
            )
        return answer.pred_masks[0, 0].cpu().numpy(), answer.iou_scores[0, 0].cpu().numpy()

    def _tensor(self, array: np.ndarray) -> Any:
        return self._torch.from_numpy(np.ascontiguousarray(array, np.float32))


load_network = lru_cache(maxsize=1)(Network)
