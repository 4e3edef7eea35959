"""What a file holds beside its graphs, for models that wire.py reads and writes."""

import zipfile

from tflite import wire

# Row 0 has a value in column 1, and row 1 in columns 0 and 2.
SPARSE_ROWS = {
    "format": wire.ENUMS["DimensionType"]["SPARSE_CSR"],
    "array_segments": {"table": "Int32Vector", "values": [0, 1, 3]},
    "array_indices": {"table": "Uint8Vector", "values": [1, 0, 2]},
}
SPARSITY = {"traversal_order": [0, 1], "dim_metadata": [{"dense_size": 2}, SPARSE_ROWS]}


def add_metadata(model, name, data):
    model["metadata"] = [*(model["metadata"] or []), {"name": name.encode(), "buffer": len(model["buffers"])}]
    model["buffers"].append({"data": data})


def metadata_of(path):
    return {entry["name"].decode(): entry["buffer"] for entry in wire.read_model(path)[0]["metadata"] or []}


def zip_contents(path):
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
