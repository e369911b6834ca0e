"""layer-pool's UA with the encoder in float32 and in bfloat16.

    python benchmarks/precision.py CORPUS ENCODER WORK

Where the processor has no bfloat16, its products are emulated as the hardware does them: operands
and results are rounded to bfloat16, and sums are kept in float32.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import corpuskit_recipes as recipes
import pandas as pd
import torch
from corpuskit_recipes.core.hardware import Hardware
from torch.nn import functional


def emulated(product: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    def rounded(*args: object, **options: object) -> torch.Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return product(*args, **options)
        operands = (one.bfloat16().float() if torch.is_tensor(one) else one for one in args)
        with torch.autocast("cpu", enabled=False):
            return product(*operands, **options).bfloat16()

    return rounded


corpus, encoder, work = sys.argv[1:]
if not Hardware.of("cpu").mixed(training=False):
    for name in ("linear", "conv1d", "scaled_dot_product_attention"):
        setattr(functional, name, emulated(getattr(functional, name)))
said = []
with tempfile.TemporaryDirectory(dir=work) as folder:
    for precision in ("float32", "bfloat16"):
        config = ["quick", {"encoder": encoder, "precision": precision}]
        run = recipes.train("layer-pool", corpus, out=Path(folder, precision), config=config)
        print(f"{precision}: UA {run.metrics['ua']:.2%}", flush=True)
        said.append(pd.read_csv(run.path / "predictions.csv").filter(like="p_"))
print(f"No probability moves by more than {(said[0] - said[1]).abs().max(axis=None):.3f}")
