"""The front end that the report and the explorer share: its templates, styles and scripts."""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from textwrap import wrap

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from narrows.report.grades import LEGEND
from narrows.wording import SEPARATOR, counted, k_ranges

SHARED_SCRIPTS = "elements", "trends", "detail", "tree", "search", "downloads"


class FrontEnd:
    """The assets of some packages. The first that has a name gives it."""

    def __init__(self, *packages: str) -> None:
        self._folders = [files(package) / "assets" for package in packages]
        self._environment = Environment(
            loader=FunctionLoader(self._asset),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.filters |= {"k_ranges": k_ranges, "counted": counted, "wrapped": wrap}
        self._environment.globals |= {"separator": SEPARATOR, "legend": LEGEND}

    def _asset(self, name: str) -> str:
        found = next(folder / name for folder in self._folders if (folder / name).is_file())
        return found.read_text(encoding="utf-8")

    def joined(self, names: Iterable[str], ending: str) -> Markup:
        return Markup("\n".join(self._asset(f"{name}.{ending}") for name in names))

    def render(self, template: str, **values: object) -> str:
        return self._environment.get_template(template).render(**values)


def script_source(script: str) -> str:
    """Return the hash by which a content security policy allows an inline script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
