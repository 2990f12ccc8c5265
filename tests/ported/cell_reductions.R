# Compare ways to reduce dimensions, each before several discriminant models.
library(bestNormalize)
library(discrim)
library(embed)
cells <- read_table("cells") |> select(-case) |> slice_head(n = 600)

set.seed(1601)
cell_split <- initial_validation_split(cells, strata = class, prop = c(0.6, 0.2))
cell_train <- training(cell_split)
cell_validation <- validation(cell_split)
cell_val <- validation_set(cell_split)

cell_rec <- recipe(class ~ ., data = cell_train) |>
  step_zv(all_numeric_predictors()) |>
  step_orderNorm(all_numeric_predictors()) |>
  step_normalize(all_numeric_predictors())
cell_rec_trained <- prep(cell_rec)
processed <- bake(cell_rec_trained, new_data = cell_validation) |> select(area_ch_1, class) |> head(20)

pca_trained <- cell_rec_trained |> step_pca(all_numeric_predictors(), num_comp = 4) |> prep()
variances <- tidy(pca_trained, number = 4, type = "variance") |>
  filter(terms == "percent variance", component <= 4) |>
  select(component, value)
pls_loadings <- cell_rec_trained |>
  step_pls(all_numeric_predictors(), outcome = "class", num_comp = 4) |>
  prep() |>
  tidy(number = 4) |>
  filter(endsWith(component, "1")) |>
  mutate(value = abs(value)) |>
  slice_max(value, n = 5) |>
  select(terms, value)

pca_rec <- cell_rec |> step_pca(all_numeric_predictors(), num_comp = tune())
pls_rec <- cell_rec |> step_pls(all_numeric_predictors(), outcome = "class", num_comp = tune())
ica_rec <- cell_rec |> step_ica(all_numeric_predictors(), num_comp = tune())
umap_rec <- cell_rec |>
  step_umap(all_numeric_predictors(), outcome = vars(class), num_comp = tune(), min_dist = 0.1)

lda_spec <- discrim_linear() |> set_engine("MASS")
qda_spec <- discrim_quad() |> set_engine("MASS")
fda_spec <- discrim_flexible(prod_degree = 1) |> set_engine("earth")

ctrl <- control_grid(parallel_over = "everything")
cell_res <- workflow_set(
  preproc = list(pca = pca_rec, pls = pls_rec, ica = ica_rec, umap = umap_rec),
  models = list(lda = lda_spec, qda = qda_spec, fda = fda_spec)
) |>
  workflow_map(
    verbose = FALSE,
    seed = 1603,
    resamples = cell_val,
    grid = tibble(num_comp = c(2, 3)),
    metrics = metric_set(roc_auc),
    control = ctrl
  )
ranks_plot <- autoplot(cell_res, select_best = TRUE)

# Normal classes do not depend on the components' signs, or on the rotation that ICA finds.
rankings <- rank_results(cell_res, select_best = TRUE) |>
  filter(!grepl("umap|fda", wflow_id)) |>
  arrange(wflow_id) |>
  select(wflow_id, model, mean)
flexible_scores <- collect_metrics(cell_res) |>
  filter(wflow_id %in% c("pca_fda", "pls_fda")) |>
  select(wflow_id, mean)

best_res <- cell_res |>
  extract_workflow("pls_lda") |>
  finalize_workflow(cell_res |> extract_workflow_set_result("pls_lda") |> select_best(metric = "roc_auc")) |>
  last_fit(split = cell_split, metrics = metric_set(roc_auc, brier_class))
test_scores <- collect_metrics(best_res)
