"""A .tflite file to and from dictionaries, with no FlatBuffers library and no code of tflpipe's.

A table is a dictionary of its fields, with its own name under "table". Enums are numbers, and strings are bytes.
The fields come from the schema, which test_corpus_copy.py holds to the published format.
"""

import functools
import re
import struct
from typing import NamedTuple

from harness import ROOT

SCALARS = {"bool": "?", "byte": "b", "ubyte": "B", "ushort": "H", "int": "i", "int32": "i", "uint": "I"}
SCALARS |= {"long": "q", "ulong": "Q", "float": "f"}
SCHEMA = re.sub(r"//.*", "", (ROOT / "core/format/tflite/schema.fbs").read_text())


class Field(NamedTuple):
    name: str
    type: str
    default: str
    number: int


def numbered(body):
    return {name: int(number) for name, number in re.findall(r"(\w+) = (-?\d+)", body)}


def fields_in(body):
    found = re.findall(r"(\w+): (\S+)(?: = (\S+))? \(id: (\d+)", body)
    return [Field(name, type_name, default, int(number)) for name, type_name, default, number in found]


ENUMS = {name: numbered(body) for name, body in re.findall(r"enum (\w+) : \w+ {(.*?)}", SCHEMA, re.S)}
UNIONS = {name: numbered(body) for name, body in re.findall(r"union (\w+) {(.*?)}", SCHEMA, re.S)}
TABLES = {name: fields_in(body) for name, body in re.findall(r"table (\w+) {(.*?)}", SCHEMA, re.S)}
# The letter that `struct` has for each type that is stored in place.
CODES = SCALARS | {name: SCALARS[base] for name, base in re.findall(r"enum (\w+) : (\w+)", SCHEMA)}


@functools.cache
def default_of(field):
    named = ENUMS.get(field.type, {}) | {"": 0, "false": 0, "true": 1}
    return named[field.default] if field.default in named else (float if field.type == "float" else int)(field.default)


# Reading


def read_value(data, place, type_name):
    if type_name in CODES:
        return struct.unpack_from("<" + CODES[type_name], data, place)[0]
    place += read_value(data, place, "uint")
    if type_name in ("string", "[ubyte]"):
        return data[place + 4 : place + 4 + read_value(data, place, "uint")]
    if type_name.startswith("["):
        count, element = read_value(data, place, "uint"), type_name[1:-1]
        if element in CODES:
            return list(struct.unpack_from(f"<{count}{CODES[element]}", data, place + 4))
        return [read_value(data, place + 4 + 4 * i, element) for i in range(count)]
    return read_table(data, place, type_name)


def read_table(data, place, name):
    vtable = place - read_value(data, place, "int")

    def address(number):
        offset = 4 + 2 * number < read_value(data, vtable, "ushort") and read_value(
            data, vtable + 4 + 2 * number, "ushort"
        )
        return offset and place + offset

    fields = {"table": name}
    for field in TABLES[name]:
        where, type_name = address(field.number), field.type
        if where and type_name in UNIONS:
            tag = data[address(field.number - 1)]
            type_name = next(member for member, number in UNIONS[type_name].items() if number == tag)
        value = read_value(data, where, type_name) if where else default_of(field) if type_name in CODES else None
        # An absent list or string and an empty one mean the same.
        fields[field.name] = None if value in ([], b"") else value
        if name == "Buffer" and field.name == "data" and value:
            fields["alignment"] = (where + read_value(data, where, "uint") + 4) % 16
    return fields


def unpack(data):
    return read_value(data, 0, "Model")


def read_model(path):
    """The model with each buffer and operator code put in the place of its number."""
    data = path.read_bytes()
    model = unpack(data)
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


def name_in(enum, number):
    return next(name for name, value in ENUMS[enum].items() if value == number)


def kind_of(op):
    """Of an operator of read_model's, such as CONV_2D."""
    return name_in("BuiltinOperator", op["code"][0])


def type_of(tensor):
    return name_in("TensorType", tensor["type"]).lower()


def options_of(op):
    """With enums by name."""
    table = op["builtin_options"]
    return {
        field.name: name_in(field.type, table[field.name]) if field.type in ENUMS else table[field.name]
        for field in (TABLES[table["table"]] if table else [])
    }


# Writing. An offset must point forwards, so a table or list comes first, and what it holds is appended after it.


def append(data, content, skew=0):
    """Where `content` now starts: `skew` bytes before a multiple of 8."""
    data += bytes(-(len(data) + skew) % 8) + content
    return len(data) - len(content)


def write_value(data, place, type_name, value):
    if type_name in CODES:
        code = CODES[type_name]
        struct.pack_into("<" + code, data, place, value if code == "f" else int(value))
    else:
        write = write_list if type_name == "string" or type_name.startswith("[") else write_table
        write_value(data, place, "uint", write(data, type_name, value) - place)


def write_list(data, type_name, values):
    count = struct.pack("<I", len(values))
    if type_name in ("string", "[ubyte]"):
        return append(data, count + bytes(values) + b"\0", skew=4)
    width = struct.calcsize("<" + CODES.get(type_name[1:-1], "I"))
    start = append(data, count + bytes(width * len(values)), skew=4)
    for index, value in enumerate(values):
        write_value(data, start + 4 + index * width, type_name[1:-1], value)
    return start


def write_table(data, type_name, table):
    present = [field for field in TABLES[table.get("table", type_name)] if table.get(field.name) is not None]
    slots = {field.number: (field.type, table[field.name]) for field in present}
    for field in present:
        if field.type in UNIONS:
            slots[field.number - 1] = "ubyte", UNIONS[field.type][table[field.name]["table"]]
    # Each field has 8 bytes, which aligns any type.
    offsets = [8 + 8 * number if number in slots else 0 for number in range(max(slots, default=-1) + 1)]
    size = 8 + 8 * len(offsets)
    vtable = append(data, struct.pack(f"<{2 + len(offsets)}H", 4 + 2 * len(offsets), size, *offsets))
    start = append(data, bytes(size))
    write_value(data, start, "int", start - vtable)
    for number, (field_type, value) in slots.items():
        write_value(data, start + offsets[number], field_type, value)
    return start


def pack(model):
    """Only a member of a union needs its "table", and any field may be left out."""
    data = bytearray(b"\0\0\0\0TFL3")
    write_value(data, 0, "Model", model)
    return bytes(data)
