"""Forecast house sales in Texas, against the seasonal naive forecast. Argument: the most trees."""

import sys
from pathlib import Path

import pandas as pd

import tidyboost as tb

most = int(sys.argv[1]) if len(sys.argv) > 1 else 300
tb.set_seed(1)

houses = tb.datasets.txhousing()
latest = tb.time_series_cv(houses, "month", assess=6, slice_limit=4)
development = latest[0].analysis()  # tuning does not see the last two years

recipe = (
    tb.recipe("sales ~ month", houses)
    .set_time("month", by="city")
    .step_log("sales")
    .step_lag("sales", lag=[1, 12])
    .step_window("sales", size=[3, 12])
    .step_window("sales", size=3, lag=13)
    # Last year's sales, times the latest quarter's growth over a year. Trees cannot compute that.
    .step_mutate(grown="lag_12_sales + mean_3_sales - lag_13_mean_3_sales")
    .step_rm("lag_13_mean_3_sales")
    .step_date("month", features="month")
    .step_naomit(tb.all_numeric_predictors())
)
trees = tb.boost_tree("regression", trees=tb.tune(), tree_depth=tb.tune(), learn_rate=0.1)
workflow = tb.workflow(recipe, trees).add_tailor(tb.tailor().adjust_outcome_scale())

folds = tb.time_series_cv(development, "month", assess=6, slice_limit=4)
grid = {"trees": [most // 3, 2 * most // 3, most], "tree_depth": [3, 5]}
results = workflow.tune_grid(folds, grid=grid, metrics=tb.mase)
print(results.show_best(n=3)[["trees", "tree_depth", ".metric", "mean"]], end="\n\n")

# Trees never predict above the highest sales so far, so in a growing market a line helps them.
alone = workflow.finalize_workflow(results.select_best())
vote = alone.update_model(
    tb.voting({"trees": alone.extract_spec_parsnip(), "line": tb.linear_reg()})
)

# Four forecasts of six months, against the same month of the year before.
tested = alone.fit_resamples(latest).collect_predictions()
year_before = houses.assign(month=houses["month"] + pd.DateOffset(years=1))
forecasts = {
    "seasonal naive": houses.drop(columns="sales").merge(year_before, how="left")["sales"],
    "trees": tested[".pred"],
    "trees and line": vote.fit_resamples(latest).collect_predictions()[".pred"],
}
errors = pd.DataFrame(forecasts).sub(tested["sales"], axis="index").dropna().abs()
print("Mean absolute error, by months ahead:")
print(errors.groupby(tested[".horizon"]).mean().round(1))
naive, *others = errors.mean().items()
for name, error in others:
    print(f"{name}: {error:.1f} in all, {1 - error / naive[1]:.0%} below the naive {naive[1]:.1f}")

intervals = tb.tailor().adjust_conformal_interval(held_out=0.15).adjust_outcome_scale()
model = vote.update_tailor(intervals).fit(houses)
ahead = model.forecast(h=6, level=0.8)
print(ahead[ahead["city"] == "Austin"].round({".pred": 0, ".pred_lower": 0, ".pred_upper": 0}))

Path("plots").mkdir(exist_ok=True)
shown = ahead[ahead["city"].isin(["Abilene", "Austin", "El Paso", "Houston"])]
model.plot_forecast(shown, houses[houses["month"] >= "2012"]).save("plots/sales_forecast.png")
