"""Reads a .tflite file into dictionaries, from the corpus's table of the wire format and nothing of tflpipe's."""

import functools
import struct

from harness import table

SCALARS = {"bool": "?", "byte": "b", "ubyte": "B", "ushort": "H", "int": "i", "int32": "i", "uint": "I"}
SCALARS |= {"long": "q", "ulong": "Q", "float": "f"}


@functools.cache
def rows(kind):
    found = {}
    for row in table("reference/tflite-wire-format.tsv"):
        if row["kind"] == kind:
            found.setdefault(row["owner"], []).append(row)
    return found


def code_of(type_name):
    return SCALARS.get(rows("enum")[type_name][0]["type"] if type_name in rows("enum") else type_name)


def default_of(field):
    named = {row["name"]: int(row["number"]) for row in rows("value").get(field["type"], [])}
    return (named | {"": 0, "false": 0, "true": 1}).get(field["default"]) or (
        0 if not field["default"].strip("-").isdigit() else int(field["default"])
    )


def read_value(data, place, type_name):
    if code := code_of(type_name):
        return struct.unpack_from("<" + code, data, place)[0]
    place += read_value(data, place, "uint")
    if type_name in ("string", "[ubyte]"):
        return data[place + 4 : place + 4 + read_value(data, place, "uint")]
    if type_name.startswith("["):
        width = struct.calcsize("<" + (code_of(type_name[1:-1]) or "I"))
        return [
            read_value(data, place + 4 + i * width, type_name[1:-1]) for i in range(read_value(data, place, "uint"))
        ]
    return read_table(data, place, type_name)


def read_table(data, place, name):
    vtable = place - read_value(data, place, "int")

    def address(number):
        offset = 4 + 2 * number < read_value(data, vtable, "ushort") and read_value(
            data, vtable + 4 + 2 * number, "ushort"
        )
        return offset and place + offset

    fields = {"table": name}
    for field in rows("field").get(name, []):
        where, type_name = address(int(field["number"])), field["type"]
        if where and type_name in rows("member"):
            tag = data[address(int(field["number"]) - 1)]
            type_name = next(row["name"] for row in rows("member")[type_name] if int(row["number"]) == tag)
        value = read_value(data, where, type_name) if where else default_of(field) if code_of(type_name) else None
        # An absent list or string and an empty one mean the same.
        fields[field["name"]] = None if value in ([], b"") else value
        if name == "Buffer" and field["name"] == "data" and value:
            fields["alignment"] = (where + read_value(data, where, "uint") + 4) % 16
    return fields


def read_model(path):
    """The model with each buffer and operator code put in the place of its number."""
    data = path.read_bytes()
    model = read_value(data, 0, "Model")
    stored = model.pop("buffers") or []
    buffers = [data[b["offset"] : b["offset"] + b["size"]] if b["offset"] > 1 else b["data"] for b in stored] or [None]
    codes = model.pop("operator_codes")
    for graph in model["subgraphs"]:
        for tensor in graph["tensors"] or []:
            tensor["buffer"] = buffers[tensor["buffer"]] or None
        for op in graph["operators"] or []:
            code = codes[op.pop("opcode_index")]
            op["code"] = (
                max(code["builtin_code"], code["deprecated_builtin_code"]),
                code["custom_code"],
                code["version"],
            )
    for entry in model["metadata"] or []:
        entry["buffer"] = buffers[entry["buffer"]]
    model["metadata_buffer"] = [buffers[index] for index in model["metadata_buffer"] or []]
    return model, {buffer.get("alignment", 0) for buffer in stored}
