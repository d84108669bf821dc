"""Parts of a page that read a whole study or dataset. In a large store they follow the page, so that it opens at once.

    {% later "alpha" %} the part {% meanwhile %} what stands there until it comes {% endlater %}

The view gives such a part its figures as a function, which is called only if the part is made. `refresh.js` then asks
for the same address again, with the part's name in a header. Nothing is kept, so a figure is never older than its page.
"""

from dataclasses import dataclass

from django import template
from django.http import HttpRequest
from django.template.base import FilterExpression, Parser, Token
from django.utils.html import format_html

from annotation.models import Preference, Score
from metadata.models import Instance

register = template.Library()

# Up to here, a page without statistics is made in one go, and sooner than the report process starts.
LARGE = ((Instance, 10_000), (Score, 100_000), (Preference, 100_000))
HEADER = "Flaskeval-Parts"


def store_is_large() -> bool:
    # A count would read every row, and the last id would also count rows that are gone.
    return any(model._base_manager.order_by()[most:].exists() for model, most in LARGE)


def _comes_in_parts(request: HttpRequest) -> bool:
    """The answer to a form cannot be asked for again. `whole` in the address is for a browser without scripts."""
    if not hasattr(request, "comes_in_parts"):
        in_parts = request.method == "GET" and "whole" not in request.GET and store_is_large()
        request.comes_in_parts = in_parts  # type: ignore[attr-defined]
    return bool(request.comes_in_parts)  # type: ignore[attr-defined]


def _is_asked_for(request: HttpRequest, name: str) -> bool:
    return name in request.headers.get(HEADER, "").split()


def is_made_now(request: HttpRequest, name: str) -> bool:
    """For a view whose part takes too many figures to give each as a function."""
    return _is_asked_for(request, name) or not _comes_in_parts(request)


@dataclass(eq=False)
class _Later(template.Node):
    name: str
    part: template.NodeList
    meanwhile: template.NodeList
    row: FilterExpression | None

    def render(self, context: template.Context) -> str:
        request = context["request"]
        which = format_html('data-row="{}" data-part="{}"', self.row.resolve(context) if self.row else "", self.name)
        if _is_asked_for(request, self.name):
            return format_html("<div {}>{}</div>", which, self.part.render(context))
        if _comes_in_parts(request):
            return format_html('<div {} aria-busy="true">{}</div>', which, self.meanwhile.render(context))
        return self.part.render(context)


@register.tag
def later(parser: Parser, token: Token) -> template.Node:
    """Blocks of one name come in one request. In a loop, add the row's id, since rows may change meanwhile."""
    _, name, *row = token.split_contents()
    part, meanwhile = parser.parse(("meanwhile", "endlater")), template.NodeList()
    if parser.next_token().contents == "meanwhile":
        meanwhile = parser.parse(("endlater",))
        parser.delete_first_token()
    return _Later(name.strip('"'), part, meanwhile, parser.compile_filter(row[0]) if row else None)
