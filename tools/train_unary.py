"""Make scenes and train the default unary term's networks on them, on two cores.

    python tools/train_unary.py FOLDER

FOLDER holds checkpoints and 7 GB of samples. A stopped run resumes. At the end, copy coarse.onnx
and fine.onnx from it to src/coopcut/unary/network.
"""

import argparse
import os
from pathlib import Path

# One core makes scenes while the other learns.
os.environ["NUMBA_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

if __name__ == "__main__":
    from unary_training.training import train

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=19_800)
    train(**vars(parser.parse_args()))
