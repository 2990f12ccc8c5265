import pytest

import tidyboost as tb
from tidyboost.engines.registry import ENGINES
from tidyboost.r_names import ABSENT_ENGINES


@pytest.mark.parametrize(
    ("model", "engine", "advice"),
    [
        ("linear_reg", "stan", r"nearest is set_engine\('lm'\).*conf_int"),
        ("logistic_reg", "keras", r"nearest is set_engine\('glmnet'\)"),
        ("mlp", "keras", r"nearest is set_engine\('sklearn'\)"),
        ("boost_tree", "C5.0", r"nearest is set_engine\('adaboost'\)"),
        ("decision_tree", "C5.0", r"nearest is set_engine\('rpart'\)"),
        ("rand_forest", "spark", r"nearest is set_engine\('ranger'\)"),
        ("linear_reg", "lmer", "step_lencode_mixed"),
        ("naive_Bayes", "h2o", r"nearest is set_engine\('klaR'\)"),
        ("discrim_linear", "sda", r"nearest is set_engine\('mda'\)"),
        ("rand_forest", "aorsf", r"nearest is set_engine\('ranger'\).*censored"),
    ],
)
def test_an_engine_that_only_r_has_gives_the_nearest(model, engine, advice):
    with pytest.raises(tb.SpecError, match=advice):
        getattr(tb, model)().set_engine(engine, chains=4)
    with pytest.raises(tb.SpecError, match=advice):
        getattr(tb, model)(engine=engine)


def test_each_suggested_engine_exists():
    suggested = {name for nearest, _ in ABSENT_ENGINES.values() for name in nearest.split()}
    assert suggested <= {name for engines in ENGINES.values() for name in engines}
