"""Train on encoder outputs that are larger than the memory that the process may have (Linux).

    python benchmarks/large_training.py CORPUS WORK

The encoder is random, shallow and 4,096 wide, so that a short corpus gives gigabytes of frames.
"""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import corpuskit_recipes as recipes
import transformers as hf

LIMIT_BYTES = 3_000_000_000

with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder:
    work = Path(folder)
    os.environ["CORPUSKIT_CACHE"] = str(work / "cache")
    sizes = {"hidden_size": 4096, "num_attention_heads": 8, "intermediate_size": 8}
    sizes |= {"num_conv_pos_embeddings": 2, "num_conv_pos_embedding_groups": 256}
    config = hf.Wav2Vec2Config(num_hidden_layers=1, conv_dim=(16,) * 7, **sizes)
    hf.Wav2Vec2Model(config).half().save_pretrained(work / "encoder")
    resource.setrlimit(resource.RLIMIT_DATA, (LIMIT_BYTES, LIMIT_BYTES))
    settings = {"encoder": str(work / "encoder"), "layer": 0, "context": 0, "folds": 1}
    settings |= {"extractor": {"epochs": 1}, "classifier": {"epochs": 1}}
    start = time.perf_counter()
    recipes.train("wdee", sys.argv[1], out=work / "run", config=settings, device="cpu")
    size = sum(path.stat().st_size for path in work.glob("cache/*/encoded/*.pack"))
    print(f"{size / 1e9:.1f} GB of frames under a limit of {LIMIT_BYTES / 1e9:.1f} GB", end=" ")
    print(f"in {time.perf_counter() - start:.0f} s")
