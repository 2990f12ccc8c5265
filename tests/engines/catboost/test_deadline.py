"""A CatBoost fit is one call of the library, which must still end at the context's deadline."""

import tidyboost as tb
from tidyboost.extend.conformance import _Case
from tidyboost.runtime.context import FitContext


def test_catboost_yields_the_rounds_that_it_has_at_the_deadline():
    case = _Case(tb.boost_tree("regression", engine="catboost", trees=2), "number", [])
    engine, rows, context = case.engine, case.design_matrix(80), FitContext(deadline=0)
    args = {**case.args, "trees": 5000, "stop_iter": 4000}
    data = engine.prepare(rows, args, context)
    [(state, losses)] = engine.validated_rounds(data, rows, rows, args, context)
    assert len(losses) == state.model.tree_count_ == 1
