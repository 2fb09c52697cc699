"""Jinja's sandbox, and a compile cache shared by templates that differ only in their text."""

from crossdock.templating.engine import MISSING, Scope, Template, TemplateError, Templates, make_environment

__all__ = ["MISSING", "Scope", "Template", "TemplateError", "Templates", "make_environment"]
