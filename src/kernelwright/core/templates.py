"""Generated text from the Jinja templates in the package. Import this only to render one."""

from functools import cache

import jinja2

from kernelwright.core.inputs import package_path


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(package_path()),
        autoescape=jinja2.select_autoescape(["html", "html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render_template(name: str, /, **values: object) -> str:
    """`name` is relative to the package, as in `trace/templates/plain.h.j2`. HTML is escaped; C is not."""
    return _environment().get_template(name).render(values)
