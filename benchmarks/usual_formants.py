"""Formants of a folder of recordings as people script it: a loop of Parselmouth calls.

python benchmarks/usual_formants.py FILES.csv OUT.csv, where FILES.csv has id, path and ceiling.
"""

import sys

import pandas as pd
import parselmouth

COLUMNS = ["id", "time", "f0", "f1", "f2", "f3", "f4", "b1", "b2", "b3", "b4"]


def loop(files: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for id, path, ceiling in files[["id", "path", "ceiling"]].to_numpy():
        sound = parselmouth.Sound(path)
        pitch, formant = sound.to_pitch(0.01), sound.to_formant_burg(0.01, 5, ceiling)
        for time in formant.xs().tolist():
            if (f0 := pitch.get_value_at_time(time)) > 0:
                hertz = [formant.get_value_at_time(k, time) for k in (1, 2, 3, 4)]
                widths = [formant.get_bandwidth_at_time(k, time) for k in (1, 2, 3, 4)]
                rows.append((id, time, f0, *hertz, *widths))
    return pd.DataFrame(rows, columns=COLUMNS)


if __name__ == "__main__":
    loop(pd.read_csv(sys.argv[1])).to_csv(sys.argv[2], index=False)
