"""Recipes, a linear model and a lasso."""

import numpy as np

from tests.tables import read
from tidyboost import *

ames = read("ames").assign(Sale_Price=lambda d: np.log10(d["Sale_Price"]))

set_seed(502)
ames_split = initial_split(ames, prop=0.8, strata="Sale_Price")
ames_train = training(ames_split)
ames_test = testing(ames_split)
ames_folds = vfold_cv(ames_train, v=4)

ames_rec = (
    recipe(
        "Sale_Price ~ Neighborhood + Gr_Liv_Area + Year_Built + Bldg_Type + Latitude",
        data=ames_train,
    )
    .step_log("Gr_Liv_Area", base=10)
    .step_other("Neighborhood", threshold=0.05, id="pool")
    .step_dummy(all_nominal_predictors())
    .step_interact('~ Gr_Liv_Area:starts_with("Bldg_Type_")')
    .step_ns("Latitude", deg_free=4)
)
baked = ames_rec.prep().bake(new_data=ames_test.head(3))

lm_wflow = workflow().add_model(linear_reg().set_engine("lm")).add_recipe(ames_rec)
lm_fit = fit(lm_wflow, data=ames_train)
coefs = lm_fit.extract_fit_parsnip().tidy(conf_int=True)
fit_stats = glance(lm_fit)
pooled = lm_fit.extract_recipe(estimated=True).tidy(id="pool")
scaling = (
    recipe("~ Lot_Area + Year_Built", data=ames_train)
    .step_normalize(all_numeric(), id="scale")
    .prep()
    .tidy(number=1)
)
intervals = predict(lm_fit, new_data=ames_test.head(3), type="pred_int")

ames_metrics = metric_set(rmse, rsq, mae)
test_scores = augment(lm_fit, ames_test).pipe(ames_metrics, truth="Sale_Price", estimate=".pred")

lasso_spec = linear_reg(penalty=tune(), mixture=1).set_engine("glmnet")
lasso_wflow = lm_wflow.update_model(lasso_spec).update_recipe(
    ames_rec.step_zv(all_predictors()).step_normalize(all_numeric_predictors())
)
lasso_res = tune_grid(
    lasso_wflow, resamples=ames_folds, grid=grid_regular(penalty(range=(-3, -1)), levels=9)
)
lasso_top = show_best(lasso_res, metric="rmse", n=3)
simplest = select_by_one_std_err(lasso_res, desc("penalty"), metric="rmse")
lasso_fit = finalize_workflow(lasso_wflow, simplest).fit(ames_train)
lasso_coefs = tidy(lasso_fit).query("estimate != 0")
