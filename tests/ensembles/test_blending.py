from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso

import tidyboost as tb
from tests.ensembles.spies import FITS, numbers, spy, values
from tests.samples import garden
from tidyboost.inspection.permutation import _shuffles

PLANS = {
    "folds": lambda table: tb.vfold_cv(table, v=3, seed=1),
    "repeats": lambda table: tb.vfold_cv(table, v=3, repeats=2, seed=1),
    "bootstraps": lambda table: tb.bootstraps(table, times=3, apparent=True, seed=1),
    "time": lambda table: tb.rolling_origin(table, initial=60, assess=20, skip=19),
}


@cache
def searches(plan="folds"):
    folds = PLANS[plan](garden())
    tree = tb.decision_tree("regression", tree_depth=tb.tune())
    return {
        "tree": tree.tune_grid(
            "y ~ .", folds, grid={"tree_depth": [1, 2, 4]}, control=tb.control_stack_grid()
        ),
        "line": tb.linear_reg().fit_resamples(
            "y ~ a", folds, control=tb.control_resamples(save_pred=False)
        ),
    }


def stack_of(results):
    stack = tb.stacks()
    for name, each in results.items():
        stack = stack.add_candidates(each, name=name)
    return stack


@pytest.mark.parametrize("non_negative", [True, False])
@pytest.mark.parametrize("plan", PLANS)
def test_weights_are_the_lassos_on_mean_out_of_fold_predictions(plan, non_negative):
    tree, line = (each.collect_predictions(summarize=True) for each in searches(plan).values())
    x = tree.pivot_table(".pred", ".row", ".config").assign(line=line.set_index(".row")[".pred"])
    scale = x.std(ddof=0).to_numpy()
    lasso = Lasso(0.01, positive=non_negative, tol=1e-10, max_iter=10**5).fit(x / scale, line["y"])

    blend = stack_of(searches(plan)).blend_predictions(penalty=0.01, non_negative=non_negative)
    ours = pd.concat(blend.collect_parameters(name) for name in ("tree", "line"))
    np.testing.assert_allclose(ours["coef"], lasso.coef_ / scale, atol=2e-3)
    assert ours["tree_depth"].tolist()[:3] == [1, 2, 4]


def test_predictions_are_the_weighted_members_fitted_on_all_rows():
    model, new = stack_of(searches()).blend_predictions().fit_members(), garden(30, 1)[::-1]
    predicted, weights = model.predict(new, members=True), model.tidy().set_index("member")["coef"]

    assert set(predicted.columns[1:]) == set(weights.index) == set(model.extract_members())
    assert predicted.index.equals(new.index)
    assert np.ptp(predicted[".pred"] - predicted[weights.index] @ weights) < 1e-9
    np.testing.assert_allclose(predicted["line"], values(searches()["line"].fit_best(), new))
    np.testing.assert_allclose(model.augment(new)[".resid"], new["y"] - predicted[".pred"])
    assert len(model.predict(new[:0])) == 0


@pytest.mark.parametrize("classes", [2, 3])
def test_a_blend_can_be_as_sure_as_its_candidate(classes, tmp_path):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(4000, classes))
    y = (4 * x + generator.gumbel(size=x.shape)).argmax(axis=1)
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    results = tb.multinom_reg().fit_resamples("y ~ .", tb.vfold_cv(table, v=3, seed=1))
    stack_of({"true": results}).blend_predictions(times=2).fit_members().save(tmp_path / "blend")
    blended, alone = values(tb.load(tmp_path / "blend"), table), values(results.fit_best(), table)

    assert np.abs(blended - alone).mean() < 0.006
    assert blended.min() < 0.005


def test_only_members_with_a_weight_are_fitted():
    spec, plan = spy(slope=tb.tune()), tb.vfold_cv(numbers(), v=3)
    blend = stack_of(
        {"spy": spec.tune_grid("y ~ .", plan, grid={"slope": [-1, 1]})}
    ).blend_predictions()
    FITS.clear()
    model = tb.fit_members(blend)

    assert len(FITS) == 1
    assert (tb.collect_parameters(model, "spy")["coef"] > 0).tolist() == [False, True]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_workflow_set_of_classifiers_blends_and_plots(classes, tmp_path):
    table = numbers(classes, 200)
    models = {
        "near": tb.nearest_neighbor("classification", neighbors=tb.tune()),
        "svm": tb.svm_linear("classification", cost=tb.tune()),
    }
    searched = tb.workflow_set({"all": "y ~ ."}, models).workflow_map(
        resamples=tb.vfold_cv(table, v=3), grid=2, metrics=tb.accuracy
    )
    model = tb.stacks().add_candidates(searched).blend_predictions(times=3).fit_members()
    member = model.tidy()["member"][0]

    np.testing.assert_allclose(values(model, table).sum(axis=1), 1)
    assert (model.predict(table)[".pred_class"] == table["y"]).mean() > 1.3 / classes
    assert f".pred_class_{member}" in model.predict(table, members=True)
    assert (model.collect_parameters("all_near")["coef"] >= 0).all()
    assert member in repr(model)
    tb.autoplot(model).save(tmp_path / "weights.png", verbose=False)
    model.autoplot("performance").draw()


def test_races_and_sequential_searches_give_their_finished_candidates():
    spec, plan = (
        tb.nearest_neighbor("regression", neighbors=tb.tune()),
        tb.vfold_cv(garden(), v=6, seed=1),
    )
    race = spec.tune_race_anova("y ~ .", plan, grid={"neighbors": [5, 6, 90]})
    bayes = spec.tune_bayes("y ~ .", plan, initial=2, iter=1, control=tb.control_stack_bayes())
    blend = stack_of({"race": race, "bayes": bayes}).blend_predictions()

    assert 90 not in blend.collect_parameters("race")["neighbors"].tolist()
    assert len(blend.collect_parameters("bayes")) >= 2


def test_results_that_do_not_belong_together_are_refused():
    stack, line, table = stack_of(searches()), tb.linear_reg(), garden()
    others = {
        "different folds": line.fit_resamples("y ~ .", tb.vfold_cv(table, v=3, seed=2)),
        "different outcomes": line.fit_resamples("exp(y) ~ .", PLANS["folds"](table)),
        "on the test rows": line.last_fit("y ~ .", tb.initial_split(table)),
        "use stacking": line,
    }
    for message, results in others.items():
        with pytest.raises(tb.SpecError, match=message):
            stack.add_candidates(results)
    with pytest.raises(tb.SpecError, match="has candidates called 'line'"):
        stack.add_candidates(searches()["tree"], name="line")
    with pytest.raises(tb.SpecError, match="no candidates"):
        tb.stacks().blend_predictions()
    with pytest.raises(tb.SpecError, match="call fit_members"):
        tb.predict(stack.blend_predictions(), table)


@pytest.mark.parametrize("verb", ["predict", "augment", "save"])
def test_a_stack_that_is_used_too_early_says_what_to_call(verb, tmp_path):
    stack, argument = stack_of(searches()), tmp_path / "model" if verb == "save" else garden()
    blend = stack.blend_predictions()
    for early, steps in [(blend, r"fit_members"), (stack, r"blend_predictions.*fit_members")]:
        with pytest.raises(tb.AbsentNameError, match=rf"Write stack\.{steps}\(\)\.{verb}\("):
            getattr(early, verb)(argument)
        with pytest.raises(tb.SpecError, match=steps):
            getattr(tb, verb)(early, argument)
        assert not hasattr(early, verb)


def test_a_stack_names_only_the_steps_that_a_method_needs():
    with pytest.raises(tb.AbsentNameError, match=r"stack\.blend_predictions\(\)\.fit_members\(\."):
        stack_of(searches()).fit_members()
    with pytest.raises(AttributeError, match="no attribute 'predcit'"):
        _ = tb.stacks().predcit


def test_a_blend_with_no_weight_says_so_and_predicts_the_mean():
    with pytest.warns(tb.TidyboostWarning, match="No candidate earned a weight"):
        model = stack_of(searches()).blend_predictions(penalty=100).fit_members()

    np.testing.assert_allclose(values(model, garden()), garden()["y"].mean())


def test_a_fitted_stack_is_explained_by_what_it_predicts():
    model, table = stack_of(searches()).blend_predictions(penalty=0.01).fit_members(), garden(40, 1)
    for column, grid in {"a": [-1.0, 1.0], "soil": ["clay", "sand"]}.items():
        slow = [model.predict(table.assign(**{column: at}))[".pred"].mean() for at in grid]
        found = tb.partial_dependence(model, table, column, grid=grid)
        np.testing.assert_allclose(found[".yhat"], slow)

    found = tb.vi(model, method="permute", train=table, seed=1).set_index("Variable")["Importance"]
    before = tb.rmse_vec(table["y"], model.predict(table)[".pred"])
    for column in ("a", "b", "soil"):
        shuffled = table.assign(**{column: table[column].to_numpy()[_shuffles(40, 1, 1)[0]]})
        after = tb.rmse_vec(table["y"], model.predict(shuffled)[".pred"])
        assert found[column] == pytest.approx(after - before)
    with pytest.raises(tb.SpecError, match="method='permute'"):
        model.vip()


@pytest.mark.parametrize("classes", [2, 3])
def test_a_stack_whose_members_read_different_columns_draws_its_regions(classes):
    table = numbers(classes)
    table["b"] = table["y"].map({"p": 0, "q": 1, "r": 2}) + garden(seed=2)["a"]
    folds, tree = tb.vfold_cv(table, v=3, seed=1), tb.decision_tree("classification", tree_depth=2)
    found = {c: tb.fit_resamples(tree, preprocessor=f"y ~ {c}", resamples=folds) for c in "ab"}
    model = stack_of(found).blend_predictions(penalty=0.001).fit_members()
    assert set(model.vi(method="permute", train=table)["Variable"]) == {"a", "b"}
    assert tb.plot_decision_regions(model, table, resolution=5).layers


def test_a_blend_learns_nothing_from_rows_of_zero_importance_weight():
    table = garden().assign(w=np.arange(120) % 3 > 0)

    def predicted(data):
        members = {"line": tb.linear_reg(), "tree": tb.decision_tree("regression")}
        folds, stack = tb.vfold_cv(data, v=3, seed=1), tb.stacks()
        for name, spec in members.items():
            workflow = tb.workflow("y ~ .", spec).add_case_weights(tb.importance_weights("w"))
            stack = stack.add_candidates(workflow.fit_resamples(folds), name=name)
        return stack.blend_predictions(times=3, seed=1).fit_members().predict(table)

    coded = table.assign(y=table["y"].where(table["w"], 9999.0))
    pd.testing.assert_frame_equal(predicted(coded), predicted(table))


def out_of_fold_table(results):
    tree, line = (each.collect_predictions(summarize=True) for each in results.values())
    x = tree.pivot_table(".pred", ".row", ".config").assign(line=line.set_index(".row")[".pred"])
    return x.to_numpy(), line["y"].to_numpy()


@pytest.mark.parametrize("metric", [tb.rmse, tb.mae, tb.rsq])
@pytest.mark.parametrize("plan", ["folds", "time"])
def test_greedy_weights_optimize_the_metric(plan, metric):
    x, y = out_of_fold_table(searches(plan))
    sign = np.negative if metric.direction == "maximize" else np.positive
    picks, path = [], []
    for _ in range(6):
        losses = [sign(metric.vec(y, x[:, [*picks, each]].mean(axis=1))) for each in range(4)]
        picks = [*picks, np.argmin(losses)]
        path.append((round(min(losses), 10), len(picks)))
    best = picks[: min(path)[1]]

    stack = stack_of(searches(plan))
    blend = stack.blend_predictions(method="greedy", metric=metric, rounds=6, times=2)
    ours = pd.concat(blend.collect_parameters(name) for name in ("tree", "line"))
    np.testing.assert_allclose(ours["coef"], np.bincount(best, minlength=4) / len(best))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_greedy_stack_predicts_its_members_weighted_mean(classes, tmp_path):
    x = np.random.default_rng(0).normal(size=(150, 3))
    y = pd.qcut(x.sum(axis=1), classes, list("pqr")[:classes]) if classes else x.sum(axis=1)
    table = pd.DataFrame(x, columns=list("abc")).assign(y=y)
    folds, spec = tb.vfold_cv(table, v=3, seed=1), tb.multinom_reg() if classes else tb.linear_reg()
    stack = stack_of({name: spec.fit_resamples(f"y ~ {name}", folds) for name in "abc"})
    stack.blend_predictions(method="greedy", max_members=2).fit_members().save(tmp_path / "blend")
    model = tb.load(tmp_path / "blend")
    weights, members = model.tidy().set_index("member")["coef"], model.extract_members()

    assert len(weights) == 2
    assert weights.sum() == pytest.approx(1)
    expected = sum(weights[name] * values(member, table) for name, member in members.items())
    np.testing.assert_allclose(values(model, table), expected)
    assert len(model.augment(table[:0])) == 0
    assert len(model.vi(method="permute", train=table)) == 2
    assert f"cross-validated {model.metric} of {model.score:.3g}" in repr(model)
    assert model.autoplot("performance").data["score"].iloc[-1] == model.score
    assert model.autoplot().data["coef"].tolist() == weights.tolist()
    with pytest.raises(tb.SpecError, match="A greedy blend has no penalty"):
        _ = model.penalty


def test_a_greedy_blend_of_noise_scores_at_chance():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(120, 25))).add_prefix("x")
    table["y"] = generator.choice(["p", "q"], 120)
    folds, spec = tb.vfold_cv(table, v=2, seed=1), tb.logistic_reg()
    results = {x: spec.fit_resamples(f"y ~ {x}", folds) for x in table.columns[:-1]}
    blend = stack_of(results).blend_predictions(
        method="greedy", metric=tb.roc_auc, rounds=8, times=3, seed=1
    )
    held = {x: each.collect_predictions().sort_values(".row") for x, each in results.items()}
    mean = sum(w * held[x][".pred_p"].to_numpy() for x, _, w in blend.tidy().to_numpy())

    assert blend.score < 0.58 < tb.roc_auc_vec(table["y"], mean, event_level="p")


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("greedy", "penalty", 0.1),
        ("greedy", "mixture", 1),
        ("greedy", "non_negative", False),
        ("penalized", "rounds", 5),
        ("penalized", "max_members", 2),
    ],
)
def test_arguments_of_the_other_method_are_refused(method, name, value):
    with pytest.raises(tb.SpecError, match=f"`{name}` does not apply to method='{method}'"):
        stack_of(searches()).blend_predictions(method=method, **{name: value})


def test_a_greedy_blend_follows_case_weights():
    x = np.random.default_rng(0).normal(size=(90, 2))
    first = np.arange(90) < 60
    table = pd.DataFrame(x, columns=["a", "b"]).assign(y=np.where(first, *x.T))
    table["w"] = np.where(first, 1e-6, 1)
    folds = tb.vfold_cv(table, v=3, seed=1)
    flows = {name: tb.workflow(f"y ~ {name}", tb.linear_reg()) for name in "ab"}
    weighted = {k: wf.add_case_weights(tb.importance_weights("w")) for k, wf in flows.items()}
    stack = stack_of({name: wf.fit_resamples(folds) for name, wf in weighted.items()})

    assert stack.blend_predictions(method="greedy").tidy()["member"].tolist() == ["b"]
