import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import coopcut
from coopcut import InputError
from coopcut.samples import beetle
from coopcut.unary import priors
from coopcut.unary.sam import network

needs_extra = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")), reason="needs the sam extra"
)


@needs_extra
def test_the_network_finds_the_object_and_the_cut_its_thin_parts(monkeypatch, iou):
    embeddings, said = [], []
    embed, sam_odds = network.Network.embed, priors.best_logits

    def embed_once(self, rgb):
        # The same pixels get the same embedding, which takes seconds.
        embeddings.append(embeddings[0] if embeddings else embed(self, rgb))
        return embeddings[-1]

    monkeypatch.setattr(network.Network, "embed", embed_once)
    monkeypatch.setattr(priors, "best_logits", lambda *it: said.append(sam_odds(*it)) or said[-1])
    sample = beetle()
    truth, segmenter = sample.truth > 0, coopcut.Segmenter(sample.image, unary="sam")
    more = sample.scribbles.copy()
    more[5:8, 5:60] = 1
    segmenter.update(more)
    mask = segmenter.update(sample.scribbles)
    assert len(embeddings) == 1
    assert 0.6 < iou(said[-1][0], truth) < iou(mask, truth)
    assert iou(mask, truth) > 0.9
    assert np.array_equal(mask, coopcut.segment(sample.image, sample.scribbles, unary="sam"))


@needs_extra
def test_a_folder_without_weights_says_what_to_do(tmp_path, hidden_key, key_strokes):
    with pytest.raises(InputError, match="give --sam-model FOLDER"):
        coopcut.segment(hidden_key[0], key_strokes, unary="sam", sam_model=str(tmp_path))


def test_without_the_extra_the_message_names_it(monkeypatch, hidden_key, key_strokes):
    network.load_network.cache_clear()
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"install.*\[sam\]"):
        coopcut.segment(hidden_key[0], key_strokes, unary="sam")


def test_a_strangers_repository_is_not_fetched(monkeypatch, hidden_key, key_strokes):
    monkeypatch.setitem(sys.modules, "transformers", None)  # Nothing could be fetched anyway.
    with pytest.raises(InputError, match="only facebook/sam2"):
        coopcut.segment(hidden_key[0], key_strokes, unary="sam", sam_model="someone/sam2")


def test_a_volume_is_refused():
    strokes = np.zeros((8, 16, 16), np.uint8)
    strokes[4, 2], strokes[4, 9] = 1, 2
    with pytest.raises(InputError, match="2-D images"):
        coopcut.segment(strokes * 1.0, strokes, unary="sam")


def test_the_default_imports_no_network_and_no_scikit_learn():
    check = "import sys, coopcut; coopcut.segment; assert not {'torch', 'sklearn'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", check], check=True)
