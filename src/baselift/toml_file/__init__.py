"""A benchmark as a commented TOML file."""

from baselift.toml_file.reading import read
from baselift.toml_file.writing import save

__all__ = ["read", "save"]
