"""Has the site show a docstring's "Example:" as code. Griffe knows that section only in the plural."""

import re

import griffe


class Examples(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)
