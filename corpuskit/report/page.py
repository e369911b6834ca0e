"""Self-contained HTML pages. Whatever a template is given is escaped, and no script can run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2

from corpuskit.errors import UsageError
from corpuskit.files import replacing

__all__ = ["check_target", "render_page", "write_page"]


def check_target(out: Path) -> None:
    """Refuse, before the work starts, a name that could be one of the user's data files."""
    if out.is_dir() or out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{out}: a report is one file, and its name must end in .html.")


def render_page(package: str, template: str, **values: Any) -> bytes:
    """Fill one of a package's templates, which can extend ``base.html``."""
    loaders = [jinja2.PackageLoader(name, ".") for name in (package, "corpuskit.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        optimized=False,  # A template is used once.
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["n"] = "{:,}".format
    return environment.get_template(template).render(values).encode()


def write_page(out: Path, package: str, template: str, **values: Any) -> None:
    """Fill a template, and write it."""
    html = render_page(package, template, **values)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as file:
            file.write(html)
    except OSError as error:
        raise UsageError(f"Cannot write {out}: {str(error.strerror).lower()}.") from error
