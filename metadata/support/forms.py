"""How forms look, and how they show an action's refusal."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting

from metadata.support.errors import Refused
from metadata.support.wording import for_page


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Turn a refusal into errors on the form, and go on after the block to show it again."""
    try:
        yield
    except Refused as refusal:
        for line in refusal.lines():
            form.add_error(None, for_page(line))
