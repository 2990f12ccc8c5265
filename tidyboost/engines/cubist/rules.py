"""Read the rules in the text of a Cubist model.

The library trusts every count in that text, so a damaged one could crash the process. Reading it
here also validates it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tidyboost.engines.cubist.library import Attributes

_NUMBER = r'"[-+.\w]+"'
_HEADER = re.compile(
    r'id="Cubist [\w. -]{10,80}"\n'
    rf'prec="\d+" globalmean={_NUMBER} extrap={_NUMBER} insts="0" '
    rf"ceiling={_NUMBER} floor={_NUMBER}\n"
    rf'(?:att="(?:y|x\d+)" mean={_NUMBER} sd={_NUMBER} min={_NUMBER} max={_NUMBER}\n'
    r'|att="c\d+" mode="\d+"\n)+'
    rf'(?:redn={_NUMBER} )?entries="(\d+)"\n'
)
_MEMBER = re.compile(r'rules="(\d+)"')
_RULE = re.compile(
    rf'conds="(\d+)" cover="(\d+)" mean={_NUMBER} loval={_NUMBER} hival={_NUMBER} esterr={_NUMBER}'
)
_CUT = re.compile(r'type="2" att="(x\d+)" cut="([-+.\w]+)" result="(<=|>)"')
_LEVELS = re.compile(r'type="(?:1(?=.* val=)|3(?=.* elts=))" att="(c\d+)" \w+=("\d+"(?:,"\d+")*)')
_EQUATION = re.compile(rf'coeff="([-+.\w]+)"((?: att="x\d+" coeff={_NUMBER})*)')


class Condition(NamedTuple):
    """A test of a column: "<=" or ">" with one value, or "in" with the codes of levels."""

    column: int
    operator: str
    values: list[float]


class Rule(NamedTuple):
    """A linear model, with its slopes by column, for the `coverage` rows that meet conditions."""

    conditions: list[Condition]
    coverage: int
    intercept: float
    slopes: dict[int, float]


def read_rules(model: str, attributes: Attributes) -> list[list[Rule]]:
    """The rules of each member of the committee. Raises `ValueError` if the text is damaged."""
    header = _HEADER.match(model)
    named = set(re.findall(r'att="(\w+)"', model))
    if not (header and model.isascii() and named == {"y", *attributes.names}):
        raise ValueError("a Cubist model does not describe its columns")
    lines = iter(model[header.end() :].split("\n"))
    members = [
        [_rule(lines) for _ in range(int(_fields(_MEMBER, next(lines, ""))[0]))]
        for _ in range(int(header[1]))
    ]
    if not members or any(lines):
        raise ValueError("a Cubist model has the wrong number of members")
    return members


def _rule(lines: Iterator[str]) -> Rule:
    size, coverage = map(int, _fields(_RULE, next(lines, "")))
    conditions = [_condition(next(lines, "")) for _ in range(size)]
    intercept, terms = _fields(_EQUATION, next(lines, ""))
    slopes = {int(j): float(slope) for j, slope in re.findall(r'"x(\d+)" coeff="(.*?)"', terms)}
    return Rule(conditions, coverage, float(intercept), slopes)


def _condition(line: str) -> Condition:
    if line.startswith('type="2"'):
        name, cut, operator = _fields(_CUT, line)
        return Condition(int(name[1:]), operator, [float(cut)])
    name, levels = _fields(_LEVELS, line)
    return Condition(int(name[1:]), "in", [int(code) for code in re.findall(r"\d+", levels)])


def _fields(pattern: re.Pattern[str], line: str) -> tuple[str, ...]:
    if not (match := pattern.fullmatch(line)):
        raise ValueError(f"a Cubist model has the unexpected line {line!r:.100}")
    return match.groups()
