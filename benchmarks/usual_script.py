"""The script that labs write: align at 16 kHz, and store one HDF5 group an utterance.

It screens nothing, hashes nothing and does not wait for the disk.
Usage: python usual_script.py SOURCE OUT.h5
"""

import sys
from pathlib import Path

import h5py
import scipy.io
import scipy.signal
import soundfile

source, out = map(Path, sys.argv[1:])
with h5py.File(out, "w") as store:
    for path in sorted((source / "wavfiles").glob("*.wav")):
        mic, _ = soundfile.read(path, dtype="float32")
        device, _ = soundfile.read(source / "glottalwave" / path.name, dtype="float32")
        ema = scipy.io.loadmat(source / "matfiles" / f"{path.stem}.mat")[path.stem]
        here = scipy.signal.resample_poly(mic, 1, 3)
        there = scipy.signal.resample_poly(device[:, 0], 160, 441)
        lag = scipy.signal.correlate(there, here, method="fft").argmax() - (len(here) - 1)
        group = store.create_group(path.stem)
        group["audio"], group["egg"], group["ema"] = mic, device[:, 1], ema
        group.attrs["offset"] = lag / 16_000
