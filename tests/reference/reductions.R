# Needs recipes, mixOmics, fastICA, bestNormalize and uwot. Run it from the project's root.
suppressMessages({
  library(recipes)
  library(bestNormalize)
})

cells <- read.csv("tests/data/cells.csv.gz", stringsAsFactors = TRUE)
measures <- c("angle_ch_1", "area_ch_1", "avg_inten_ch_1", "avg_inten_ch_2", "avg_inten_ch_3",
              "convex_hull_area_ratio_ch_1", "entropy_inten_ch_1", "fiber_width_ch_1")
cells <- cells[c(measures, "class", "length_ch_1", "width_ch_1")]
cells$size <- cut(cells$length_ch_1, c(0, 22, 32, Inf), c("short", "medium", "long"))
train <- cells[1:300, ]
new <- cells[301:312, ]
new[11:12, measures] <- rbind(sapply(train[measures], \(x) min(x) - sd(x)),
                              sapply(train[measures], \(x) max(x) + sd(x)))
base <- recipe(class ~ ., train)

# mixOmics stops iterating at three digits unless it is told otherwise.
exact <- list(scale = TRUE, tol = 1e-24, max.iter = 5000)
pls <- function(outcome, ...) {
  step_pls(base, all_of(measures), outcome = all_of(outcome), num_comp = 3, options = exact, ...)
}
recipes <- list(
  pls_number = pls("length_ch_1"),
  pls_numbers = pls(c("length_ch_1", "width_ch_1")),
  pls_two_classes = pls("class"),
  pls_three_classes = pls("size"),
  pls_sparse_number = pls("length_ch_1", predictor_prop = 0.5),
  pls_sparse_classes = pls("size", predictor_prop = 0.3),
  spatialsign = step_spatialsign(base, all_of(measures)),
  orderNorm = step_orderNorm(base, all_of(measures))
)
made <- function(rec) select(bake(prep(rec), new), any_of(measures), matches("^(PLS|IC)[0-9]"))

set.seed(1)
ica <- base |> step_normalize(all_of(measures)) |>
  step_ica(all_of(measures), num_comp = 3, options = list(tol = 1e-10, maxit = 2000))

# How many of a new row's 10 nearest training rows are still among its nearest in the embedding.
x <- scale(cells[1:500, measures], sapply(train[measures], mean), sapply(train[measures], sd))
kept_neighbors <- function(seed) {
  set.seed(seed)
  fit <- uwot::umap(x[1:300, ], n_neighbors = 15, min_dist = 0.01, ret_model = TRUE)
  before <- FNN::get.knnx(x[1:300, ], x[301:500, ], 10)$nn.index
  after <- FNN::get.knnx(fit$embedding, uwot::umap_transform(x[301:500, ], fit), 10)$nn.index
  mean(sapply(1:200, \(row) length(intersect(before[row, ], after[row, ])))) / 10
}

jsonlite::write_json(
  list(new = new[measures], baked = lapply(recipes, made),
       pls_tidy = tidy(prep(recipes$pls_number), 1)[1:3], ica = made(ica),
       ica_tidy = tidy(prep(ica), 2)[1:2], umap_kept_neighbors = sapply(1:4, kept_neighbors)),
  "tests/reference/reductions.json", digits = I(12), dataframe = "columns", auto_unbox = TRUE
)
