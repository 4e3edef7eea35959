"""The outline of a .onnx file, decoded from protobuf's wire format so that no ONNX package is needed."""

from collections import defaultdict


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(data, *path):
    """By field number, the values of a message, or of the one that the numbers in `path` lead to."""
    found, at = defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        number, is_sized = key >> 3, key & 7 == 2
        assert is_sized or key & 7 == 0
        value, at = varint(data, at)
        found[number].append(data[at : at + value] if is_sized else value)
        at += value if is_sized else 0
    return fields(found[path[0]][0], *path[1:]) if path else found


def port(info):
    """Its name and sizes, with -1 for a dynamic one."""
    dims = fields(info, 2, 1, 2)[1]
    return fields(info)[1][0].decode(), [(fields(dim)[1] or [-1])[0] for dim in dims]


class OnnxOutline:
    def __init__(self, folder, stem="m"):
        graph = fields((folder / "out" / f"{stem}.onnx").read_bytes(), 7)
        self.kinds = [fields(node)[4][0].decode() for node in graph[1]]
        # The number of the element type, and the sizes.
        self.constants = [(fields(tensor)[2][0], fields(tensor)[1]) for tensor in graph[5]]
        self.inputs, self.outputs = [port(info) for info in graph[11]], [port(info) for info in graph[12]]
