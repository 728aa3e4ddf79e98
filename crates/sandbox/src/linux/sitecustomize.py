"""Makes Python ask for each module by name, where it would list the script's folder.

A listing is a dependency on every name in the folder, so any new file beside a script would run it again. Asked by
name, the trace holds exactly the modules that were found and those that were looked for.
"""

import os
import sys
from importlib.machinery import FileFinder


class _Names:
    """The names in a folder, looked up one at a time."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __contains__(self, name: str) -> bool:
        return os.path.lexists(os.path.join(self._folder, name))


_INSTALLED = tuple(os.path.join(prefix, "lib", "") for prefix in (sys.prefix, sys.base_prefix))
_list_folder = vars(FileFinder)["_fill_cache"]


def _fill_cache(finder: FileFinder) -> None:
    if finder.path.startswith(_INSTALLED):
        _list_folder(finder)
    else:
        vars(finder)["_path_cache"] = _Names(finder.path)


type.__setattr__(FileFinder, "_fill_cache", _fill_cache)

# The installation may have a module of this name too, which this one must not hide.
sys.path.remove(os.path.dirname(__file__))
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this)
