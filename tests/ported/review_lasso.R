# Classify reviews by their words, with a tuned lasso.
library(textrecipes)
reviews <- read_table("fine_foods") |> slice_head(n = 1200) |> mutate(review = as.character(review))

set.seed(1234)
review_split <- initial_split(reviews, strata = score)
review_train <- training(review_split)
set.seed(234)
review_folds <- vfold_cv(review_train, v = 3, strata = score)

review_rec <- recipe(score ~ review, data = review_train) |>
  step_mutate(review = gsub("<br />|:", " ", review)) |>
  step_tokenize(review) |>
  step_stopwords(review) |>
  step_stem(review) |>
  step_tokenfilter(review, max_tokens = tune(), min_times = 5) |>
  step_tfidf(review) |>
  step_normalize(all_predictors())

null_spec <- null_model() |> set_engine("parsnip") |> set_mode("classification")
null_scores <- workflow(finalize_recipe(review_rec, tibble(max_tokens = 10)), null_spec) |>
  fit_resamples(review_folds, metrics = metric_set(accuracy, roc_auc)) |>
  collect_metrics()

lasso_spec <- logistic_reg(penalty = tune(), mixture = 1) |>
  set_mode("classification") |>
  set_engine("glmnet", thresh = 1e-14)
sparse_bp <- hardhat::default_recipe_blueprint(composition = "dgCMatrix")
lasso_wf <- workflow() |> add_recipe(review_rec, blueprint = sparse_bp) |> add_model(lasso_spec)

final_grid <- grid_regular(
  penalty(range = c(-2.5, -1.5)),
  max_tokens(range = c(50, 150)),
  levels = c(penalty = 4, max_tokens = 2)
)
set.seed(2020)
lasso_rs <- tune_grid(
  lasso_wf,
  review_folds,
  grid = final_grid,
  metrics = metric_set(roc_auc, sensitivity, specificity),
  control = control_grid(save_pred = TRUE)
)
tuning_plot <- autoplot(lasso_rs) + labs(title = "Lasso performance across penalties and tokens")
top <- show_best(lasso_rs, metric = "roc_auc", n = 3) |> select(penalty, max_tokens, mean, std_err)
chosen <- lasso_rs |> select_by_pct_loss(metric = "roc_auc", -penalty, limit = 3)

roc_plot <- lasso_rs |>
  collect_predictions(parameters = chosen) |>
  group_by(id) |>
  roc_curve(truth = score, .pred_great) |>
  autoplot()
confusion_plot <- conf_mat_resampled(lasso_rs, parameters = chosen, tidy = FALSE) |>
  autoplot(type = "heatmap")

final_fitted <- finalize_workflow(lasso_wf, chosen) |> last_fit(review_split)
test_scores <- collect_metrics(final_fitted)
words <- final_fitted |>
  extract_fit_parsnip() |>
  tidy() |>
  filter(term != "(Intercept)", estimate != 0) |>
  slice_max(abs(estimate), n = 10) |>
  mutate(term = sub("tfidf_review_", "", term))
verdicts <- extract_workflow(final_fitted) |>
  augment(new_data = tibble(review = c("The best tea, I love it!", "Stale, and a bad taste.")))
