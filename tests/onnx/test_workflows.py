"""Formulas, steps, tailors and ensembles predict the same in ONNX."""

import pytest

import tidyboost as tb
from tests.onnx.exported import QUANTILES, assert_exported, table

FORMULA = "~ a + b + wet + soil + size + plot"
NOMINAL, NUMERIC = tb.all_nominal_predictors(), tb.all_numeric_predictors()
XGBOOST = tb.boost_tree(trees=10)


@pytest.mark.parametrize(
    "terms",
    [
        "log(b) + log(b, 3) + log1p(b) + log10(b) + exp(a) + sqrt(b) + abs(a) + sin(a) + cos(b)",
        "I(a^2 - b / 3) + I(-a * 2) + I(b %% -7) + I(a %/% 0.3) + floor(a) + ceiling(a * b)",
        "round(a) + round(b / 7, 1) + round(b, -1) + sign(a) + pmin(a, 1) + pmax(a, b / 20, 0)",
        "I(a > 0 & wet) + I(a <= 1 | b >= 9) + I(!wet) + I(b != 4) + I(b < 9) + is.na(a)",
        "I(soil == 'clay') + I('sand' != soil) + I(soil %in% c('peat', 'new')) + is.na(soil)",
        "I(plot == 7) + I(b %in% c(2, 4, -1)) + factor(wet) + factor(round(a)) + as.numeric(wet)",
        "factor(soil, levels = c('sand', 'clay', 'other')) + ifelse(a > 0, 'up', 'down')",
        "ifelse(wet, b, 1) + case_when(a < 0 ~ 1, b > 9 ~ a, .default = 3)",
        "case_when(a < 0 ~ 'low', b > 9 ~ 'big') + a",
    ],
)
def test_a_formula_matches(terms, tmp_path):
    spec = tb.linear_reg() if terms.startswith("log") else tb.boost_tree("regression", trees=30)
    assert_exported(spec.fit(f"y ~ {terms}", table()), tmp_path)


RECIPES = {
    "levels": lambda r: r.step_novel("soil", "plot").step_unknown("soil").step_dummy(NOMINAL),
    "pooled": lambda r: r.step_other("soil", threshold=0.1).step_dummy(NOMINAL, one_hot=True),
    "reordered": lambda r: r.step_relevel("soil", ref_level="sand").step_string2factor(
        "soil", levels=["chalk", "silt", "sand", "peat", "loam", "clay"], ordered=True
    ),
    "numbered": lambda r: r.step_mutate(n="1 + (b > 20)").step_num2factor("n", levels=["x", "z"]),
    "integers": lambda r: r.step_integer("soil", "b", "wet").step_integer("plot", zero_based=True),
    "targets": lambda r: r.step_lencode_glm("soil").step_lencode_mixed("plot", "size"),
    "imputed": lambda r: (
        r.step_indicate_na("a", "soil")
        .step_impute_mean("a")
        .step_impute_median("b")
        .step_impute_mode(NOMINAL, "wet")
    ),
    "scaled": lambda r: r.step_center("a").step_scale("a").step_range("b").step_normalize(NUMERIC),
    "logs": lambda r: r.step_sqrt("b").step_log("b", base=10, offset=1).step_log("a", signed=True),
    "powers": lambda r: r.step_BoxCox("b").step_YeoJohnson("a"),
    "removed": lambda r: r.step_rm("size").step_dummy(NOMINAL).step_nzv(NUMERIC).step_corr(NUMERIC),
    "components": lambda r: r.step_dummy(NOMINAL).step_pca(
        NUMERIC, num_comp=3, options={"center": True, "scale": True}
    ),
    "products": lambda r: r.step_interact("~ a:soil + size:b:wet"),
    "computed": lambda r: r.step_mutate(c="a * b", d="c > 3", e="factor(d)").step_dummy("e"),
    "sampled": lambda r: r.step_filter("b > 4").step_pca_truncated("a", "b", num_comp=1),
}


@pytest.mark.parametrize(
    "spec", [tb.linear_reg(), XGBOOST.set_mode("regression")], ids=["lm", "xgb"]
)
@pytest.mark.parametrize("name", RECIPES)
def test_steps_match(name, spec, tmp_path):
    recipe = RECIPES[name](tb.recipe(f"y {FORMULA}", table()))
    assert_exported(tb.workflow(recipe, spec).fit(table()), tmp_path)


def test_target_encoding_matches_with_a_column_for_each_class(tmp_path):
    recipe = tb.recipe(f"three {FORMULA}", data := table(gaps=True)).step_lencode_mixed(NOMINAL)
    assert_exported(tb.workflow(recipe, XGBOOST.set_mode("classification")).fit(data), tmp_path)


TAILOR = tb.tailor()
TAILORS = [
    ("two", TAILOR.adjust_probability_calibration().adjust_probability_threshold(0.3)),
    ("two", TAILOR.adjust_probability_calibration("isotonic")),
    ("three", TAILOR.adjust_probability_calibration("multinomial")),
    ("three", TAILOR.adjust_probability_calibration("isotonic")),
    ("y", TAILOR.adjust_numeric_calibration().adjust_numeric_range(-1, 2)),
    ("y", TAILOR.adjust_numeric_calibration("isotonic").adjust_conformal_interval()),
    ("y", TAILOR.adjust_predictions_custom("pmax(round(.pred), 0)")),
    ("log(positive)", TAILOR.adjust_outcome_scale(smear=True)),
    ("sqrt(positive)", TAILOR.adjust_outcome_scale(smear=True).adjust_numeric_range(0, 9)),
    *((y, TAILOR.adjust_outcome_scale()) for y in ("log1p(count)", "I(y^3)", "exp(y / 9)")),
]


@pytest.mark.parametrize(("outcome", "tailor"), TAILORS)
def test_a_tailor_matches(outcome, tailor, tmp_path):
    spec = XGBOOST.set_mode("classification" if outcome in ("two", "three") else "regression")
    workflow = tb.workflow(
        f"{outcome} {FORMULA}", spec.set_args(event_level="first") if outcome == "two" else spec
    )
    assert_exported(workflow.add_tailor(tailor).fit(table()), tmp_path)


@pytest.mark.parametrize(("step", "outcome"), [("BoxCox", "positive"), ("YeoJohnson", "y")])
def test_a_step_on_the_outcome_is_undone(step, outcome, tmp_path):
    recipe = getattr(tb.recipe(f"{outcome} {FORMULA}", table()), f"step_{step}")(outcome, "b")
    workflow = tb.workflow(recipe.step_normalize(outcome), tb.linear_reg())
    assert_exported(workflow.add_tailor(TAILOR.adjust_outcome_scale()).fit(table()), tmp_path)


def members(outcome):
    mode = "regression" if outcome == "y" else "classification"
    linear = {"y": tb.linear_reg(), "two": tb.logistic_reg(), "three": tb.multinom_reg()}[outcome]
    recipe = tb.recipe(f"{outcome} ~ a + soil", table()).step_other("soil", threshold=0.1)
    return {
        "a": tb.workflow(recipe, linear),
        "boosted": tb.workflow(f"{outcome} ~ log(b) + a + size", XGBOOST.set_mode(mode)),
        "forest": tb.workflow(f"{outcome} {FORMULA}", tb.rand_forest(mode, trees=3)),
    }


ENSEMBLES = {
    "vote": lambda m: tb.voting(m, weights=[1, 2, 0.5]),
    "bag": lambda m: tb.bagging(m["a"], times=3, mtry=1),
    "stack": lambda m: tb.stacking(m, v=2, passthrough=True),
}


@pytest.mark.parametrize("outcome", ["y", "two", "three"])
@pytest.mark.parametrize("name", ENSEMBLES)
def test_an_ensemble_matches(name, outcome, tmp_path):
    model = ENSEMBLES[name](members(outcome)).fit(f"{outcome} {FORMULA}", table())
    assert_exported(model, tmp_path)


def test_hard_votes_match_with_their_ties(tmp_path):
    spec = tb.voting(members("three"), type="hard", weights=[0.3, 0.1, 0.2])
    assert_exported(spec.fit(f"three {FORMULA}", table()), tmp_path)
    bag = tb.bagging(tb.svm_linear("classification"), times=4)
    assert_exported(bag.fit(f"three {FORMULA}", table()), tmp_path)


def test_an_ensemble_hands_its_offset_and_its_quantiles_on(tmp_path):
    spec = tb.bagging(tb.linear_reg(engine="quantreg").set_mode(**QUANTILES), times=2)
    assert_exported(spec.fit("y ~ a + soil + offset(log(b))", table()), tmp_path)


@pytest.mark.parametrize("outcome", ["y", "two", "three"])
def test_blends_match(outcome, tmp_path):
    stack, folds = tb.stacks(), tb.vfold_cv(table(), v=2)
    for name, workflow in members(outcome).items():
        results = workflow.fit_resamples(folds, control=tb.control_stack_resamples())
        stack = stack.add_candidates(results, name=name)
    for options in {"method": "greedy", "rounds": 5}, {"penalty": 0.02}:
        assert_exported(stack.blend_predictions(times=2, **options).fit_members(), tmp_path)
