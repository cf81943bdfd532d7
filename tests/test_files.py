"""A file as people save it gives the same table as a clean one, or an error naming the cause."""

import gzip
import io
import json
import pickle
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import outsample as osm
from outsample.files import text
from outsample.files.columns import usable
from outsample.files.sheet import Reading
from outsample.files.tables import read_table

CLEAN = pd.DataFrame(
    {
        "größe": [1234.5, -2.25, np.nan, 40.0, 5.125, 0.5],
        "city": ["Köln", "São Paulo", "Köln", None, "a, b", "Köln"],
        "y": [1000.0, 2, 3, 4, 5, 6],
    }
)
CSV = CLEAN.to_csv(index=False)
EUROPEAN = CLEAN.to_csv(index=False, sep=";", decimal=",")
SAVED = {
    "clean": CSV.encode(),
    "bom and crlf": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CSV.replace("\n", "\r").encode(),
    "utf-16 tabs": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows semicolons": EUROPEAN.encode("cp1252"),
    "dotted thousands": EUROPEAN.replace("1000,0", "1.000").replace("1234", "1.234").encode(),
    "comma thousands": CSV.replace("1000.0", '"$1,000"').encode(),
    "titles": f"Sales, final\n\n# by hand,,\n{CSV}".encode(),
    "excel's hint": f"sep=;\n{EUROPEAN}".encode(),
    "blank rows": CSV.replace("\n", "\n,,\n\n", 3).encode(),
    "stray spaces": EUROPEAN.replace(";", " ; ").encode(),
    "trailing separators": CSV.replace("\n", ",\n").encode(),
    "spelt missing": CSV.replace("\n,", "\nn.a.,").replace(",,", ",NA,").encode(),
    "typed levels": CSV.replace("Köln,3", "köln ,3").encode(),
    "total and note": f"{CSV}Total,,1020\nSource: us\n".encode(),
    "repeated header": CSV.replace("\n40", "\ngröße,city,y\n40").encode(),
    "units": CSV.replace("y\n", "y\ncm,,kg\n", 1).encode(),
}


def read(path, **reading):
    sheet = read_table(path, Reading(**reading))
    return usable(sheet, list(sheet.frame), []).reset_index(drop=True)


def assert_clean(frame):
    pd.testing.assert_frame_equal(frame, CLEAN, check_dtype=False)


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize("name", SAVED)
def test_text_as_people_save_it(name, threaded, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BYTES_FOR_THREADS", 0 if threaded else 10**9)
    (tmp_path / "a.csv").write_bytes(SAVED[name])
    assert_clean(read(tmp_path / "a.csv"))


def test_options_override(tmp_path):
    (tmp_path / "a.txt").write_bytes("а,б,в\nцена:y\n1.234:2\n".encode("cp1251"))  # noqa: RUF001
    frame = read(tmp_path / "a.txt", encoding="cp1251", sep=":", skip=1, decimal=",")
    assert frame.to_dict("list") == {"цена": [1234], "y": [2]}


def test_other_formats(tmp_path, monkeypatch):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="notes", index=False)
        typed = CLEAN.astype({"größe": object}).replace({-2.25: "-2,25"})
        typed.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    CLEAN.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    for path in (tmp_path / "a.xlsx", tmp_path / "a.parquet", tmp_path / "a.csv.gz"):
        assert_clean(read(path))
    assert_clean(read(type(tmp_path)("-")))


def test_arrays(tmp_path):
    arrays = {"X": np.arange(8.0).reshape(4, 2), "y": np.ones((4, 1)), "rate": np.ones((1, 1))}
    np.savez(tmp_path / "a.npz", **arrays)
    savemat(tmp_path / "a.mat", {"data": arrays})
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array.T).attrs["MATLAB_class"] = np.bytes_("double")
    with open(tmp_path / "v73.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    for name in ("a.npz", "a.mat", "v73.mat"):
        expected = {"X1": [0, 2, 4, 6], "X2": [1, 3, 5, 7], "y": [1, 1, 1, 1]}
        assert read(tmp_path / name).to_dict("list") == expected


def test_nothing_in_a_file_is_run(tmp_path, command):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.savez(tmp_path / "a.npz", y=np.array([Trap()] * 3))
    assert pickle.dumps(Trap())
    assert command("compare", tmp_path / "a.npz", "--target", "y")[0] == 2
    call = f"open({str(tmp_path / 'ran')!r}, 'w')"
    frame = pd.DataFrame({call: list("abab") * 3, f"`+{call}+`": range(12), "y": np.arange(12) % 5})
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert command("compare", tmp_path / "a.csv", "--target", "y", "--models", "linear")[0] == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n0,1\n1,2\n0,3\nyes,4\n1,5\n", "line 5 has 'yes'"),
        ('x,y\n1.5,1\n"2,5",2\n"1,234",3\n', "line 4 has '1,234'"),
        ("x,x,y\n1,2,3\n4,5,7\n", "More than one column is named 'x'"),
        ("x,y\n01/02/2024,1\n03/02/2024,2\n", "order of day and month"),
    ],
)
def test_what_is_in_doubt_is_an_error(content, message, tmp_path):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(osm.InputError, match=message):
        read(tmp_path / "a.csv")


def test_columns_follow_the_stated_rules(tmp_path, command):
    rows = np.arange(40)
    frame = pd.DataFrame({"patient_id": rows // 4, "day": pd.date_range("2024", periods=40)})
    frame = frame.assign(one=1, name=[f"n{i}" for i in rows], x=rows, site=rows % 3, y=rows % 7)
    frame.assign(gene=["AA", "Aa", "aa", "AA"] * 10, note=["a", *[None] * 39]).to_csv(
        tmp_path / "a.csv"
    )
    arguments = ["--target", "Y", "--categorical", "site", "--models", "linear", "--format", "json"]
    facts = json.loads(command("compare", tmp_path / "a.csv", *arguments)[1])
    assert facts["columns"]["left_out"] == {
        "Unnamed: 0": "row numbers",
        "patient_id": "an identifier",
        "day": "dates",
        "one": "constant",
        "name": "text with too many different values",
        "note": "mostly empty",
    }
    assert facts["table"][0]["df"] == 1 + 1 + 2 + 2
    assert "possible_groups" in [check["code"] for check in facts["checks"]]
    assert {"format", "random_state", "versions"} <= facts.keys()


def test_rows_with_only_a_level_are_no_footnotes(tmp_path):
    (tmp_path / "a.csv").write_text("site,y\na,\nb,\nc,\n")
    assert list(read(tmp_path / "a.csv")["site"]) == ["a", "b", "c"]
