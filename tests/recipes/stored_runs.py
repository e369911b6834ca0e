"""Runs of format version 1, as they were saved. Never write these again.

The networks' large tensors would take megabytes, so only their shapes are kept, and they are filled
with a fixed pattern. Each run's CSV file is what that version predicted with the same pattern.
"""

import json
import math
import shutil
from pathlib import Path

import numpy as np

STORED = Path(__file__).parents[1] / "stored/runs-1"
SOUNDS = sorted(STORED.glob("*.flac"))
NAMES = sorted(path.stem for path in STORED.glob("*.csv"))


def stored_run(name, to="run"):
    """A whole copy of one."""
    from safetensors.numpy import load_file, save_file

    run = Path(shutil.copytree(STORED / name, to))
    if name == "mmcl-pad":
        shutil.copytree(STORED / "layer-pool/model/encoder", run / "model/encoder")
    if (shapes := run / "shapes.json").exists():
        weights = load_file(run / "model/weights.safetensors")
        for key, shape in json.loads(shapes.read_text()).items():
            pattern = np.arange(math.prod(shape)) ** 2 * 7919 % 10007 / 10007 - 0.5
            pattern *= (12 / math.prod(shape[1:])) ** 0.5
            weights[key] = pattern.reshape(shape).astype("f4")
        save_file(weights, run / "model/weights.safetensors")
    return run
