"""Fuzzes the table of pairs with atheris, which is libFuzzer for Python.

build/venv/bin/pip install atheris
build/venv/bin/python tests/fuzz/pair_list.py -max_total_time=60
"""

import sys
import tempfile
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["subpix._pair_list", "subpix._names"]):
    from subpix import InputError
    from subpix._call import Workflow
    from subpix._pair_list import read_pairs

SEEDS = [
    'reference,secondary,output,window,fill,prior\na.tif,"b, c.tif",f.tif,32.0,yes,"1,2"\n',
    "\ufeffTitle\r\nSecondary;Reference;min peak;# note;mask;search\r\n/a;HDF5:b;0,5;x;m.tif;1 024\r\n;;\r\n",
]


def main():
    warnings.simplefilter("ignore")
    flags = Workflow("offsets").options
    with tempfile.TemporaryDirectory() as folder:
        table, corpus = Path(folder, "pairs.csv"), Path(folder, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(SEEDS):
            (corpus / str(number)).write_text(seed, encoding="utf-8")

        def read(data):
            table.unlink(missing_ok=True)
            table.write_bytes(data)
            try:
                pairs = read_pairs(table, flags)
            except InputError:
                return
            for pair in pairs:
                assert {"reference", "secondary"} <= pair.keys() <= {*flags, "reference", "secondary"}
                assert not any(set(str(value)) & set("\0\r\n") for value in pair.values())

        atheris.Setup([*sys.argv, str(corpus)], read)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
