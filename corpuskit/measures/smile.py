"""openSMILE's extractor of the Interspeech 2009 set, wherever it is installed."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from corpuskit.errors import MissingExtraError, UsageError


@cache
def is09_extractor() -> Any:
    try:
        import opensmile
    except ImportError as error:
        raise MissingExtraError("The feature set is09", "opensmile") from error

    class Smile(opensmile.Smile):  # type: ignore[misc]
        __module__ = "opensmile"  # It warns of a class whose module has no version.
        default_config_root = _in_ascii(Path(opensmile.__file__).resolve().parent / "core/config")

    return Smile(opensmile.FeatureSet.IS09, opensmile.FeatureLevel.Functionals)


def _in_ascii(configs: Path) -> str:
    """openSMILE cannot open its own files under a path with other characters, so gets a copy."""
    if str(configs).isascii():
        return str(configs)
    if not tempfile.gettempdir().isascii():
        raise UsageError(
            f"openSMILE cannot work from {configs}, as it takes only ASCII paths. "
            "Install it under such a path, or set TMPDIR to one."
        )
    copy = tempfile.mkdtemp(prefix="corpuskit-opensmile-")
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    return shutil.copytree(configs, copy, dirs_exist_ok=True)
