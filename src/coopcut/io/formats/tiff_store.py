"""A TIFF as a Zarr array, which decodes only the tiles or strips that are sliced from it."""

import weakref
from typing import Any

import zarr
from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import WrapperStore


def as_zarr(store: Any) -> zarr.Array:
    """Wrap tifffile's store. The file is closed once nothing reads from the array any more."""
    chunks = _WholeChunks(store)
    weakref.finalize(chunks, store.close)
    return zarr.open_array(chunks, mode="r")


class _WholeChunks(WrapperStore[Store]):
    """Newer zarr asks for byte ranges of a chunk, and tifffile's store gives only whole ones."""

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        chunk = await self._store.get(key, prototype)
        if chunk is None or byte_range is None:
            return chunk
        content = chunk.as_numpy_array().ravel().view("u1")
        if isinstance(byte_range, RangeByteRequest):
            content = content[byte_range.start : byte_range.end]
        elif isinstance(byte_range, OffsetByteRequest):
            content = content[byte_range.offset :]
        else:
            content = content[-byte_range.suffix :]
        return prototype.buffer.from_bytes(content.tobytes())
