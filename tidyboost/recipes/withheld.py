"""The columns that no step sees: offsets, and the two parts of a censored time.

A workflow reads them before the first step, and hands them to the model as they are. A step that
would read or change one is refused before anything is fitted.
"""

from collections.abc import Sequence

from tidyboost.data.selectors import AnyTable, Roles, everything
from tidyboost.data.variables import Surv, Variable, columns_of
from tidyboost.errors import SpecError, listing
from tidyboost.recipes.base import BaseStep, RowStep
from tidyboost.recipes.required_columns import select_present
from tidyboost.recipes.steps.filters import Select
from tidyboost.recipes.steps.mutate import Mutate
from tidyboost.recipes.steps.sampling import DropMissing, Filter
from tidyboost.recipes.steps.target import TargetEncode
from tidyboost.recipes.supervised import Supervised

OFFSET = "offset"

_IN_FORMULA = 'as in recipe("y ~ . + offset(log(exposure))", data)'
_OTHER_ENCODINGS = "Use step_other() with step_dummy(), or step_dummy_hash()"
_OTHER_REDUCTIONS = "Use step_pca(), step_corr() or a model with a lasso penalty"


def all_offsets(written: Sequence[Variable], roles: Roles) -> tuple[Variable, ...]:
    """The offsets of a recipe's formula, and then each other column that has that role."""
    read = columns_of(*written)
    return (*written, *(n for n, held in roles.items() if OFFSET in held and n not in read))


def check_roles(roles: Roles, offsets: Sequence[Variable], surv: Surv | None) -> None:
    """Raise unless each withheld column has the role that the formula gave it, and no rival."""
    wanted = dict.fromkeys(columns_of(*offsets), OFFSET)
    for name in surv.columns if surv else ():
        wanted[name] = "outcome"
    for name, role in wanted.items():
        if role not in (held := roles.get(name, [role])):
            raise SpecError(
                f"The recipe's formula gives {name!r} the role {role!r}, which it must keep. "
                "Start from another formula."
            )
        if rivals := [r for r in ("predictor", "outcome", OFFSET) if r in held and r != role]:
            raise SpecError(
                f"{name!r} has the role {role!r}, so no step may see it, and it cannot also have "
                f"the role {rivals[0]!r}. Give it one role with update_role(), or copy the column "
                "under another name."
            )


def check_steps(
    steps: Sequence[BaseStep],
    table: AnyTable,
    roles: Roles,
    offsets: Sequence[Variable],
    surv: Surv | None,
) -> None:
    """Raise if a step would make, read or change a withheld column, or is wrong beside one."""
    in_offset = {name: table[name] for name in columns_of(*offsets) if name in table}
    in_time = {name: table[name] for name in (surv.columns if surv else ()) if name in table}
    for step in steps:
        if step.role == OFFSET:
            raise SpecError(
                f"{step.call} cannot make an offset, since steps may have changed the columns that "
                f"it reads. Compute it in the recipe's formula, {_IN_FORMULA}."
            )
        if surv:
            _check_beside_times(step, _selected(step, in_time, roles), surv)
        if offsets:
            _check_beside_offset(step, _selected(step, in_offset, roles))


def _selected(step: BaseStep, table: AnyTable, roles: Roles) -> list[str]:
    """The columns that a step asks for. One that takes whatever there is just goes without."""
    mentions = [] if isinstance(step, Select) else step.mentions()
    if isinstance(step, DropMissing | Filter | Mutate):
        mentions = [tuple(s for s in each if s != everything()) for each in mentions]
    return list(dict.fromkeys(n for each in mentions for n in select_present(table, each, roles)))


def _check_beside_times(step: BaseStep, selected: Sequence[str], surv: Surv) -> None:
    by_outcome = isinstance(step, TargetEncode) and selected
    if by_outcome or step.cross_fit is not None:
        remedy = _OTHER_REDUCTIONS if isinstance(step, Supervised) else _OTHER_ENCODINGS
        raise SpecError(
            f"{step.call} learns from the outcome, and would take the censored times of "
            f"{surv.text} for observed ones. {remedy}."
        )
    if selected:
        raise SpecError(
            f"{step!r} selects {listing(selected)}, but no step may read or change the outcome "
            f"{surv.text}. Select predictors only, as all_numeric_predictors() does, and filter "
            "rows or change units in the table."
        )


def _check_beside_offset(step: BaseStep, selected: Sequence[str]) -> None:
    if selected:
        raise SpecError(
            f"{step!r} selects {listing(selected)}, but no step may read or change an offset. "
            "Select predictors only, as all_numeric_predictors() does. Filter rows in the table, "
            f"and transform an offset in the recipe's formula, {_IN_FORMULA}."
        )
    if isinstance(step, TargetEncode):
        raise SpecError(
            f"{step.call} takes no account of the offset, so it would encode a level by its "
            f"exposure as much as by its rate. {_OTHER_ENCODINGS}, or model the rate with "
            "exposure_weights()."
        )
    if isinstance(step, Supervised) and step.cross_fit is not None:
        raise SpecError(
            f"{step.call} takes no account of the offset, so it would follow the exposure as much "
            f"as the rate. {_OTHER_REDUCTIONS}."
        )
    if isinstance(step, RowStep) and step.synthesizes:
        raise SpecError(
            f"{step.call} makes up rows, and has no offset to give them. Use step_upsample()."
        )
