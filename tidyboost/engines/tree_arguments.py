"""Arguments that several tree engines read alike: tuning ranges, and `splitrule`."""

from collections.abc import Mapping

from tidyboost.arguments import one_of
from tidyboost.params import dials
from tidyboost.params.ranges import Parameter
from tidyboost.protocols.engine import Args

BOOSTING_RANGES: Mapping[str, Parameter] = {
    "learn_rate": dials.learn_rate((-3, -0.5)),
    "sample_size": dials.sample_prop((0.5, 1)),
}


def cuts_at_random(args: Args) -> bool:
    """Whether a forest's `splitrule` asks for extremely randomized trees."""
    rule = one_of("splitrule", args.get("splitrule", "gini"), ("gini", "variance", "extratrees"))
    return rule == "extratrees"
