"""How stable a logistic regression's coefficients are over bootstraps."""

import pandas as pd

from tests.tables import read
from tidyboost import *

penguins = read("penguins").dropna().drop(columns="island").astype({"sex": "category"})

set_seed(123)
penguin_boot = bootstraps(penguins, times=12, strata="sex")
first_rows = analysis(penguin_boot[0]).head(3)

glm_spec = logistic_reg().set_engine("glm")
penguin_wf = (
    workflow().add_formula("sex ~ species + bill_depth_mm + body_mass_g").add_model(glm_spec)
)


def get_coefs(x: FittedModel) -> pd.DataFrame:
    return x.extract_fit_parsnip().tidy()


glm_rs = penguin_wf.fit_resamples(
    resamples=penguin_boot, control=control_resamples(save_pred=True, extract=get_coefs)
)
scores = collect_metrics(glm_rs)
by_resample = collect_metrics(glm_rs, summarize=False)
coefs = collect_extracts(glm_rs)
spread = coefs.groupby("term", as_index=False).agg(
    mean=("estimate", "mean"), sd=("estimate", "std")
)
averaged = collect_predictions(glm_rs, summarize=True).sort_values(".row").head(4)
mean_counts = conf_mat_resampled(glm_rs)

final_fit = glm_spec.fit("sex ~ species * bill_depth_mm + log(body_mass_g)", data=penguins)
odds = tidy(final_fit, exponentiate=True)
new_birds = pd.DataFrame(
    {"species": ["Adelie", "Gentoo"], "bill_depth_mm": 16, "body_mass_g": 4800}
)
chances = pd.concat(
    [predict(final_fit, new_birds, type="prob"), predict(final_fit, new_birds, type="conf_int")],
    axis="columns",
)
