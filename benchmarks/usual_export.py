"""Exports from the source files, as a lab would script them.

Usage: usual_export.py FORMAT SOURCE OUT [UTTERANCES]
Each is spared finding the offsets, writes no labels or tiers, and imports only what it uses.
"""

import sys
from pathlib import Path

import numpy as np
import scipy
import soundfile

SENSORS, COLUMNS = [f"sensor{n}" for n in range(7)], ["x", "y", "z", "phi", "theta", "residual"]


def sound(id: str, stream: str) -> tuple[np.ndarray, int]:
    folder = "wavfiles" if stream == "audio" else "glottalwave"
    samples, rate = soundfile.read(source / folder / f"{id}.wav", dtype="float32", always_2d=True)
    return samples[:, -1], rate


def ema(id: str) -> np.ndarray:
    return scipy.io.loadmat(source / f"matfiles/{id}.mat")[id].reshape(-1, 7, 6)


def tidy(id: str, stream: str) -> object:
    import pandas as pd

    if stream != "ema":
        values, rate = sound(id, stream)
        return pd.DataFrame(
            {"utterance": id, "time": np.arange(len(values)) / rate, "value": values}
        )
    frames = ema(id)
    keys = {"time": np.arange(len(frames)).repeat(7) / 250, "sensor": SENSORS * len(frames)}
    return pd.DataFrame(frames.reshape(-1, 6), columns=COLUMNS).assign(utterance=id, **keys)


def wav(ids: list[str]) -> None:
    for id in ids:
        mic, rate = sound(id, "audio")
        egg = scipy.signal.resample_poly(sound(id, "egg")[0], 160, 147)[: len(mic)]
        both = np.c_[mic, np.pad(egg, (0, len(mic) - len(egg)))]
        soundfile.write(out / f"{id}.wav", both, rate, "FLOAT")


def csv(ids: list[str]) -> None:
    for id in ids:
        tidy(id, "ema").to_csv(out / "ema.csv", mode="a", header=id == ids[0], index=False)


def parquet(ids: list[str]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    for stream in ("audio", "egg", "ema"):
        schema = pa.Schema.from_pandas(tidy(ids[0], stream), preserve_index=False)
        with pq.ParquetWriter(out / f"{stream}.parquet", schema) as writer:
            for id in ids:
                writer.write_table(pa.Table.from_pandas(tidy(id, stream), schema))


def netcdf(ids: list[str]) -> None:
    import xarray as xr

    for id in ids:
        frames = ema(id)
        axes = {"time": np.arange(len(frames)) / 250, "sensor": SENSORS, "column": COLUMNS}
        data = {"ema": xr.DataArray(frames, axes)}
        for stream in ("audio", "egg"):
            values, rate = sound(id, stream)
            data[stream] = xr.DataArray(values, {f"{stream}_time": np.arange(len(values)) / rate})
        xr.Dataset(data).to_netcdf(out / f"{id}.nc")


if __name__ == "__main__":
    source, out = map(Path, sys.argv[2:4])
    out.mkdir()
    names = sorted(path.stem for path in source.glob("wavfiles/*.wav"))
    globals()[sys.argv[1]](names[: int(sys.argv[4])] if sys.argv[4:] else names)
