"""netCDF-4 is HDF5 with dimension scales. h5netcdf takes ten times as long to write them."""

from __future__ import annotations

from typing import Any


def bare_dimension(file: Any, name: str, size: int) -> Any:
    """Add a dimension without coordinates to an h5py file. Returns its scale."""
    scale = file.create_dataset(name, (size,), "f4")
    scale.make_scale(f"This is a netCDF dimension but not a netCDF variable.{size:10}")
    return scale
