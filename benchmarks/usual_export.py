"""Stereo WAVs of microphone and EGG, as a lab would script it. Usage: usual_export.py SOURCE OUT

It is spared finding the offsets, and writes no TextGrid.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile

source, out = map(Path, sys.argv[1:])
out.mkdir()
for path in sorted(source.glob("wavfiles/*.wav")):
    mic, rate = soundfile.read(path, dtype="float32")
    device = soundfile.read(source / "glottalwave" / path.name, dtype="float32")[0]
    egg = scipy.signal.resample_poly(device[:, 1], 160, 147)[: len(mic)]
    soundfile.write(
        out / path.name, np.c_[mic, np.pad(egg, (0, len(mic) - len(egg)))], rate, "FLOAT"
    )
