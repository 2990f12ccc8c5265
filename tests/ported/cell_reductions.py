"""Compare ways to reduce dimensions, each before several discriminant models."""

import pandas as pd

import tidyboost as tb
from tests.tables import read

cells = read("cells").drop(columns="case").head(600).astype({"class": "category"})

tb.set_seed(1601)
cell_split = tb.initial_validation_split(cells, strata="class", prop=(0.6, 0.2))
cell_train = tb.training(cell_split)
cell_validation = tb.validation(cell_split)
cell_val = tb.validation_set(cell_split)

cell_rec = (
    tb.recipe("class ~ .", data=cell_train)
    .step_zv(tb.all_numeric_predictors())
    .step_orderNorm(tb.all_numeric_predictors())
    .step_normalize(tb.all_numeric_predictors())
)
cell_rec_trained = tb.prep(cell_rec)
processed = tb.bake(cell_rec_trained, new_data=cell_validation)[["area_ch_1", "class"]].head(20)

pca_trained = cell_rec.step_pca(tb.all_numeric_predictors(), num_comp=4).prep()
variances = tb.tidy(pca_trained, number=4, type="variance").query(
    "terms == 'percent variance' and component <= 4"
)[["component", "value"]]
pls_loadings = (
    cell_rec.step_pls(tb.all_numeric_predictors(), outcome="class", num_comp=4)
    .prep()
    .tidy(number=4)
    .query("component.str.endswith('1')")
    .assign(value=lambda d: d["value"].abs())
    .nlargest(5, "value")[["terms", "value"]]
)

pca_rec = cell_rec.step_pca(tb.all_numeric_predictors(), num_comp=tb.tune())
pls_rec = cell_rec.step_pls(tb.all_numeric_predictors(), outcome="class", num_comp=tb.tune())
ica_rec = cell_rec.step_ica(tb.all_numeric_predictors(), num_comp=tb.tune())
umap_rec = cell_rec.step_umap(
    tb.all_numeric_predictors(), outcome="class", num_comp=tb.tune(), min_dist=0.1
)

lda_spec = tb.discrim_linear().set_engine("MASS")
qda_spec = tb.discrim_quad().set_engine("MASS")
fda_spec = tb.discrim_flexible(prod_degree=1).set_engine("earth")

ctrl = tb.control_grid(parallel_over="everything")
cell_res = tb.workflow_set(
    preproc={"pca": pca_rec, "pls": pls_rec, "ica": ica_rec, "umap": umap_rec},
    models={"lda": lda_spec, "qda": qda_spec, "fda": fda_spec},
).workflow_map(
    verbose=False,
    seed=1603,
    resamples=cell_val,
    grid=pd.DataFrame({"num_comp": (2, 3)}),
    metrics=tb.metric_set(tb.roc_auc),
    control=ctrl,
)
ranks_plot = tb.autoplot(cell_res, select_best=True)

# Normal classes do not depend on the components' signs, or on the rotation that ICA finds.
rankings = (
    tb.rank_results(cell_res, select_best=True)
    .query("~wflow_id.str.contains('umap|fda')")
    .sort_values("wflow_id")[["wflow_id", "model", "mean"]]
)
flexible_scores = tb.collect_metrics(cell_res).query("wflow_id in ('pca_fda', 'pls_fda')")[
    ["wflow_id", "mean"]
]

best_res = (
    cell_res.extract_workflow("pls_lda")
    .finalize_workflow(
        cell_res.extract_workflow_set_result("pls_lda").select_best(metric="roc_auc")
    )
    .last_fit(split=cell_split, metrics=tb.metric_set(tb.roc_auc, tb.brier_class))
)
test_scores = tb.collect_metrics(best_res)
