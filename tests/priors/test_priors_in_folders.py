import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import coopcut
from coopcut.cli import main


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capsys):
    def run(line):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        return ended.value.code, " ".join("".join(capsys.readouterr()).split())

    return run


def save(path, array):
    Path(path).parent.mkdir(exist_ok=True)
    pixels = array if array.dtype == np.uint8 else 255 * array.clip(0, 1)
    Image.fromarray(pixels.astype(np.uint8)).save(path)


def test_shapes_alone_make_a_model(command, key, hidden_key, key_strokes, iou):
    for seed in range(6):
        save(f"shapes/{seed}.png", key(seed))
    save("image.png", hidden_key[0])
    save("strokes.png", key_strokes)
    status, said = command("train --shapes shapes --out keys.coopcut")
    assert (status, said) == (0, "Wrote keys.coopcut, learned from 6 shape masks.")
    status, said = command("segment image.png --model keys.coopcut --out mask.png")
    assert status
    assert "knows only shapes" in said
    command("segment image.png --model keys.coopcut --scribbles strokes.png --out mask.png")
    assert iou(np.asarray(Image.open("mask.png")), hidden_key[1]) > 0.9

    assert "one of the inputs" in command("train --shapes shapes --out shapes/0.png --overwrite")[1]
    assert "--shapes" in command("train --out none.coopcut")[1]
    save("shapes/blank.png", key(0) & False)
    assert "blank.png is empty" in command("train --shapes shapes --out other.coopcut")[1]


def test_a_folder_run_flags_an_unfamiliar_image(key, photo):
    for seed in range(5):
        save(f"images/{seed}.png", photo(key(seed), seed))
    for seed in range(2):
        save(f"masks/{seed}.png", key(seed))
    save("images/soft.png", gaussian_filter(photo(key(7)), (2, 2, 0)))
    model = coopcut.train_folder("images", masks="masks")
    run = coopcut.segment_folder("images", "out", model=model, workers=1)
    with run.summary.open(encoding="utf-8-sig") as file:
        rows = {row["image"]: row for row in csv.DictReader(file)}
    assert [name for name, row in rows.items() if float(row["novelty"]) > 1] == ["soft.png"]
    assert rows["soft.png"]["unfamiliar"] == "blurred"
    assert "<b>soft.png</b> <mark>unlike the training images: blurred" in run.sheet.read_text(
        "utf-8"
    )
