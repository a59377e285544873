import os

from hypothesis import HealthCheck, settings

# REGOMI_EXAMPLES=100 runs each property on 100 times the examples.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60 * int(os.environ.get("REGOMI_EXAMPLES", "1")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
