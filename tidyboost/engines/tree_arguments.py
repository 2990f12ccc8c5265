"""Arguments that several tree engines read alike: ranges, `mtry`'s units and `splitrule`."""

from collections.abc import Mapping

from tidyboost.arguments import flag, one_of, proportion, whole
from tidyboost.errors import SpecError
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


def mtry_range(args: Args) -> dict[str, Parameter]:
    """With `counts=False`, the range of a proportion."""
    return {"mtry": dials.mtry_prop()} if args.get("counts") is False else {}


def check_mtry(engine: str, args: Args) -> None:
    """Raise unless `mtry` is a count, or with `counts=False` a proportion."""
    if "mtry" not in args:
        return
    if not flag("counts", args.get("counts", True)):
        proportion("mtry", args["mtry"], one=True)
    elif args["mtry"] < 1:
        raise SpecError(
            f"`mtry` is a count of columns, not {args['mtry']}. For a proportion, use "
            f"set_engine({engine!r}, counts=False)."
        )
    else:
        whole("mtry", args["mtry"])


def mtry_share(args: Args, width: int) -> float:
    """`mtry` as a share of so many columns."""
    return float(min(args["mtry"] / width, 1) if args.get("counts", True) else args["mtry"])
