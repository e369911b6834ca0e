"""What the fuzzer and files as people save them have shown, each with its right result."""

import struct
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import scipy.io
from fuzzing import samples
from fuzzing.trials import write

import corpuskit
from corpuskit.errors import FileError
from corpuskit.formats.matlab import read_variables
from corpuskit.formats.table import read_table
from corpuskit.ingest.layout import load_layout
from corpuskit.ingest.patterns import Patterns


def compare(ours, theirs):
    """Returns how many arrays were alike."""
    if not isinstance(theirs, np.ndarray) or type(theirs) is not np.ndarray:
        assert ours.matrix() is None
        return 0
    if theirs.dtype.names:
        records = ours.records()
        assert len(records) == theirs.size
        pairs = zip(records, theirs.ravel("F"), strict=True)
        return sum(compare(one[name], other[name]) for one, other in pairs for name in one)
    if theirs.dtype.kind == "U":
        assert ours.text() == "".join(theirs).strip()
        return 1
    if theirs.dtype.kind in "fiu" and theirs.ndim == 2 and theirs.size:
        assert ours.matrix().dtype == theirs.dtype.newbyteorder("=")
        np.testing.assert_array_equal(ours.matrix(), theirs)
        return 1
    assert ours.matrix() is None
    return 0


def test_what_real_matlabs_wrote_reads_as_in_scipy():
    """Versions 5 to 8, in both byte orders."""
    folder = Path(scipy.io.__file__).with_name("matlab") / "tests/data"
    if not (paths := sorted(folder.glob("test*_[5-8][._]*.mat"))):
        pytest.skip("this scipy came without its test files")
    alike = 0
    for path in (path for path in paths if "hdf5" not in path.name):
        with warnings.catch_warnings(action="ignore"):
            theirs = scipy.io.loadmat(path)
        ours = {one.name: one for one in read_variables(path)}
        assert list(ours) == [name for name in theirs if not name.startswith("__")]
        alike += sum(compare(one, theirs[name]) for name, one in ours.items())
    assert alike > 50


def test_a_matrix_of_an_unknown_type(tmp_path):
    """scipy 1.17 ends with a segmentation fault on this file."""
    data = bytearray(samples.matlab(np.ones((2, 42))))
    struct.pack_into("<I", data, 176, 255)
    with pytest.raises(FileError, match="MATLAB data is damaged"):
        corpuskit.read_ema(write(tmp_path / "a.mat", data))


def test_a_header_cannot_set_the_clock(tmp_path):
    data = samples.pos().replace(b"normpos.a=1\n" + bytes(9), b"drift=-1\nstart_time=x")
    ema = corpuskit.read_ema(write(tmp_path / "a.pos", data))
    assert ema.time.values.tolist() == [i / 250 for i in range(50)]


def test_elan_annotations_without_times_of_their_own(tmp_path):
    table = corpuskit.read_tiers(write(tmp_path / "a.eaf", samples.ELAN.encode()))
    assert table.to_numpy().tolist() == [
        ["t1", 0.03, 0.11, "schön"],
        ["t1", 0.11, 0.19, "da"],
        ["t2", 0.11, 0.15, "d"],
        ["t2", 0.15, 0.19, "a"],
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('PARENT_REF="t1"', 'PARENT_REF="t2"', "'t2' hangs from 't2'"),
        ('REF2="ts3"', 'REF2="ts2"', "'schön' of the tier 't1' has no times"),
        ('PREVIOUS_ANNOTATION="a3"', 'PREVIOUS_ANNOTATION="a4"', "'a' of the tier 't2' has no"),
        ('"180"', '"soon"', "'soon' is not a time"),
        ("</TIME_ORDER>", "", "XML is damaged.*line 23"),
    ],
)
def test_elan_references_that_lead_nowhere(tmp_path, old, new, cause):
    with pytest.raises(FileError, match=cause):
        corpuskit.read_tiers(write(tmp_path / "a.eaf", samples.ELAN.replace(old, new).encode()))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\n" + "\t" * 13 + "\n", 3),
        lambda text: text.replace("\n", "\t\n", 3),
        lambda text: text.replace(".", ",", 20),
        lambda text: "   " + text.replace("\t", "   ").replace("\n", "\n  "),
    ],
)
def test_an_export_whose_rows_are_not_all_alike(tmp_path, saved):
    path = write(tmp_path / "a.txt", saved(samples.text_export(False)).encode())
    right = samples.frames(2, 8)[..., :3]
    assert corpuskit.read_ema(path).position.values == pytest.approx(right, abs=0.00501)


def test_any_word_can_name_a_field(tmp_path):
    text = 'id = "{1}_{_a²}"\n[files]\naudio = "{before}/{id}"'
    patterns = Patterns(load_layout(write(tmp_path / "a.toml", text.encode())), "source")
    (hit,) = patterns.match("x/y/7_b.WAV")
    assert patterns.labels([hit]) == {"before": "y", "1": "7", "_a²": "b", "id": "7_b"}
    assert patterns.match("y/7_b.aİff") == []


@pytest.mark.parametrize(
    "text",
    [
        "0.5\t1\tend\t\n2\t1200.25\tb\t\n",
        "Labels of March\n\n0.5\t1\tend\n2\t1200.25\tb\n",
        'start,end,label\n0.5,1,end\n2,"1,200.25",b\n',
        "start;end (ms);label\n0,5;1000;end\n2;1.200.250,0;b\n",
    ],
)
def test_spans_as_people_save_them(tmp_path, text):
    table = corpuskit.read_tiers(write(tmp_path / "a.txt", text.encode()))
    assert table.to_numpy().tolist() == [["label", 0.5, 1, "end"], ["label", 2, 1200.25, "b"]]


def test_milliseconds_with_a_comma_are_not_guessed(tmp_path):
    with pytest.raises(FileError, match=r"start_ms has 1,200.*decimals or thousands"):
        corpuskit.read_tiers(write(tmp_path / "a.txt", b"start_ms;end;label\n1,200;2;a\n"))


def test_a_layout_typed_with_loose_accents_fits_its_files(tmp_path):
    text = '[files]\naudio = "to\u0308ne/{id}"'
    patterns = Patterns(load_layout(write(tmp_path / "a.toml", text.encode())), "source")
    assert [hit.codes for hit in patterns.match("t\xf6ne/a.wav")] == [{"id": "a"}]


def test_formats_at_the_far_right_of_a_sheet_are_no_cells(tmp_path):
    book = openpyxl.Workbook()
    for row, value in enumerate(["id", *range(250)], 1):
        book.active.cell(row, 1, value)
        book.active.cell(row, 16_384).number_format = "0.0"
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx")["id"].tolist() == list(map(str, range(250)))


def test_a_text_track_with_old_mac_line_ends(tmp_path):
    ema = corpuskit.read_ema(write(tmp_path / "a.ema", samples.est("ascii").replace(b"\n", b"\r")))
    right = samples.frames(1, 8)[:, 0, 2]
    assert ema.position.sel(sensor="tt", axis="x").values == pytest.approx(right, abs=0.001)
