"""Pictures of dependence. Each function takes `ax=` and returns the Axes."""

from regomi._extras import needs_extra

with needs_extra("plot"):
    import matplotlib  # noqa: F401

__all__: list[str] = []
