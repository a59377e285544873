"""Image registration that survives outliers and a change of contrast."""

from regomi.images._register import Transform, register
from regomi.images._registration import Registration

__all__ = ["Registration", "Transform", "register"]
