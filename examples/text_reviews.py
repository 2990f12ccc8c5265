"""Predict a rating from the text of a review, with a tuned vocabulary and a lasso.

Argument: the number of reviews.
"""

import sys

import numpy as np
import pandas as pd

import tidyboost as tb

rows = int(sys.argv[1]) if len(sys.argv) > 1 else 3000

# Made-up reviews. Each has three remarks, and "not" reverses one, which single words cannot show.
rng = np.random.default_rng(1)
subjects = ["The tea", "The coffee", "This sauce", "The box", "Its taste", "Delivery"]
opinions = {"great": 2, "fresh": 1, "good": 1, "ordinary": 0, "bad": -1, "stale": -1, "awful": -2}
subject, opinion = rng.choice(subjects, (rows, 3)), rng.choice(list(opinions), (rows, 3))
negated = rng.random((rows, 3)) < 0.3
remarks = subject + np.where(negated, " was not ", " was ") + opinion + "."
liking = (np.vectorize(opinions.get)(opinion) * np.where(negated, -1, 1)).sum(axis=1)
reviews = pd.DataFrame(
    {
        "review": map(" ".join, remarks),
        "rating": np.where(liking + rng.logistic(size=rows) > 0, "high", "low"),
    }
)

tb.set_seed(123)
split = tb.initial_split(reviews, strata="rating")
rec = (
    tb.recipe("rating ~ review", split.training())
    .step_tokenize("review")
    .step_stem("review")
    .step_ngram("review", num_tokens=tb.tune(), min_num_tokens=1)
    .step_tokenfilter("review", max_tokens=tb.tune())
    .step_tfidf("review")
)
lasso = tb.logistic_reg(penalty=tb.tune(), mixture=1).set_engine("glmnet")
workflow = tb.workflow(rec, lasso)

grid = {"num_tokens": [1, 2], "max_tokens": [20, 100], "penalty": [0.001, 0.01, 0.1]}
results = workflow.tune_grid(tb.vfold_cv(split.training(), v=5, strata="rating"), grid=grid)
print(results.show_best(metric="roc_auc")[[*grid, "mean"]])

final = workflow.finalize_workflow(results.select_best(metric="roc_auc")).last_fit(split)
print("\nOn the test set:")
print(final.collect_metrics())

model = final.extract_workflow()
print("\nThe terms with the largest coefficients:")
print(model.tidy().sort_values("estimate", key=abs, ascending=False).head(6))
print(model.augment(pd.DataFrame({"review": ["Not great, and it was stale.", "It was not bad!"]})))
