"""From an object to its import path, "module:name", and back."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from baselift.errors import InputError
from baselift.failures import Failure, attempt

# Modules that were found beside a benchmark file. Another file may have its own of the same name.
_folder_of: dict[str, Path] = {}


def import_path(value: Any) -> str | None:
    """The shortest path that leads another process to `value`, if there is one."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not module or not name or module == "__main__":
        return None
    parts = module.split(".")
    for home in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
        found: Any = sys.modules.get(home)
        if reduce(lambda owner, part: getattr(owner, part, None), name.split("."), found) is value:
            return f"{home}:{name}"
    return None


def imported(path: str, folder: Path) -> Any:
    """What `path` names. Modules in `folder` come before installed ones."""
    importlib.invalidate_caches()
    _forget_other_folders(folder)
    module = path.partition(":")[0].partition(".")[0]
    if module in sys.modules and (beside := _file_in(folder, module)):
        loaded = getattr(sys.modules[module], "__file__", None)
        if not loaded or Path(loaded).resolve() != beside:
            raise InputError(
                f"Another module called {module!r} is already imported, so the one beside the "
                "file cannot be. Rename it."
            )
    known = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        found = attempt(pkgutil.resolve_name, path)
    finally:
        sys.path.remove(str(folder))
        for name in sys.modules.keys() - known:
            if _file_in(folder, name.partition(".")[0]):
                _folder_of[name] = folder
    if isinstance(found, Failure):
        raise InputError(
            f"Cannot import {path!r}: {found.reason}. Write it as module:name, with the module "
            "installed or beside the file."
        )
    return found


def _file_in(folder: Path, module: str) -> Path | None:
    spec = PathFinder.find_spec(module, [str(folder)])
    return Path(spec.origin).resolve() if spec and spec.origin else None


def _forget_other_folders(folder: Path) -> None:
    for name, home in list(_folder_of.items()):
        if home != folder and _file_in(folder, name.partition(".")[0]):
            sys.modules.pop(name, None)
            del _folder_of[name]
