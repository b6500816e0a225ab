"""Makes the "unique" symbols of 64-bit ELF libraries weak.

GCC marks the statics of templates unique, and the dynamic linker then shares each across the whole process, whatever
its version or scope. Two releases of LLVM that were built so cannot be in one process until one of them is changed.
"""

import os
import struct
import sys
from pathlib import Path

SHT_DYNSYM, STB_WEAK, STB_GNU_UNIQUE = 11, 2, 10

for path in {Path(name).resolve() for name in sys.argv[1:]}:
    image = bytearray(path.read_bytes())
    table, entry_size, count = struct.unpack_from("<Q10xHH", image, 0x28)
    for header in range(table, table + entry_size * count, entry_size):
        kind, start, size, symbol_size = struct.unpack_from("<4xI16xQQ16xQ", image, header)
        if kind != SHT_DYNSYM:
            continue
        for info in range(start + 4, start + size, symbol_size):
            if image[info] >> 4 == STB_GNU_UNIQUE:
                image[info] = STB_WEAK << 4 | image[info] & 0xF
    # A new file, because the old one is a link into the package cache.
    changed = path.with_name(f"{path.name}.{os.getpid()}")
    changed.write_bytes(image)
    changed.replace(path)
