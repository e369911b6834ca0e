"""A netCDF-4 file for each utterance, with every sample as it is and its own time."""

from __future__ import annotations

import re
from collections.abc import Iterator

import xarray as xr

from corpuskit.export.clip import Clip
from corpuskit.formats.tiers import Span


def files(clip: Clip) -> Iterator[bytes]:
    data, attrs = xr.Dataset(), {"id": clip.id, **clip.labels}
    if "ema" in clip.streams:
        data = clip.ema.drop_attrs(deep=False)
        attrs |= {f"ema_{key}": value for key, value in clip.ema.attrs.items()}
    for name in ("audio", "egg"):
        if name in clip.streams:
            sound = getattr(clip.utt, name).rename(time=f"{name}_time")
            data[name] = sound
    for column, values in zip(Span._fields, zip(*clip.spans, strict=True), strict=False):
        data[f"segment_{column}"] = "segment", list(values)
    plain = {key: int(value) if isinstance(value, bool) else value for key, value in attrs.items()}
    data.attrs = {
        re.sub(r"\W", "_", key).lstrip("_") or "label": value for key, value in plain.items()
    }
    # Times are as many as samples and twice the size, but pack well.
    packed = {
        name: {"zlib": True, "complevel": 1} for name in ("audio_time", "egg_time") if name in data
    }
    yield bytes(data.to_netcdf(engine="h5netcdf", encoding=packed))
