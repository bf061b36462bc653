"""Writes the units of FITS files as the standard lays them out."""

import numpy as np

BLOCK = 2880


def unit(array=None, extension=None, **cards):
    head = {"XTENSION": f"'{extension:8}'"} if extension else {"SIMPLE": "T"}
    shape = () if array is None else array.shape
    bits = 8 if array is None else array.itemsize * (-8 if array.dtype.kind == "f" else 8)
    head |= {"BITPIX": bits, "NAXIS": len(shape)}
    head |= {f"NAXIS{axis + 1}": extent for axis, extent in enumerate(reversed(shape))}
    head |= {"PCOUNT": 0, "GCOUNT": 1} if extension else {}
    lines = [
        f"{key:8}= {value!s:{'<' if key == 'XTENSION' else '>'}20} / A remark with a D"
        for key, value in (head | cards).items()
    ]
    text = "".join(line.ljust(80) for line in [*lines, "COMMENT BZERO = 5", "END"]).encode()
    data = b"" if array is None else np.asarray(array, array.dtype.newbyteorder(">")).tobytes()
    return text + b" " * (-len(text) % BLOCK) + data + bytes(-len(data) % BLOCK)
