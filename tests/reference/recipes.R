source("tests/reference/setup.R")

suppressMessages(library(timeDate))

set.seed(7)
n <- 88
sizes <- c("small", "medium", "large", "huge")
messy <- tibble(
  y = round(rnorm(n, 10, 2), 2),
  a = round(rlnorm(n), 3),
  b = round(rnorm(n, 1, 3), 3),
  near = round(a + rnorm(n, sd = 0.3), 3),
  total = a + b,
  holed = replace(round(b + rnorm(n), 3), c(3, 17, 40, 82, 85), NA),
  zeros = pmax(round(rnorm(n), 2), 0),
  count = sample(4, n, TRUE) + 0,
  rare = replace(rep(0, n), c(5, 9), 1),
  flat = 2,
  kind = replace(sample(c("u", "v", "w", "Z"), n, TRUE, c(10, 6, 2, 1)), c(8, 30, 83), NA),
  pet = sample(c("cat", "dog", "Catfish"), n, TRUE),
  size = factor(sample(sizes, n, TRUE, c(5, 5, 5, 1)), sizes, ordered = TRUE),
  when = as.POSIXct("2023-12-25", tz = "UTC") + round(runif(n, 0, 400 * 86400))
)
# Two of the new rows lie outside the training range.
messy$b[87:88] <- c(-12, 15)
train <- mutate(messy[1:80, ], across(c(kind, pet), factor))
new <- mutate(messy[81:88, ], kind = factor(kind, levels(train$kind)), pet = factor(pet))
base <- recipe(y ~ ., train)
numbers <- c("a", "b", "near", "total", "zeros", "count")

recipes <- list(
  dummy = step_dummy(base, kind, pet, size),
  one_hot = step_dummy(base, kind, size, one_hot = TRUE, keep_original_cols = TRUE),
  other = step_other(base, kind, pet, size, threshold = 0.15),
  other_count = step_other(base, kind, threshold = 30, other = "rest"),
  novel = step_novel(base, kind, size),
  unknown = step_unknown(base, kind, size),
  string2factor = step_string2factor(base, pet),
  num2factor = step_num2factor(base, count, levels = sizes, ordered = TRUE),
  integer = step_integer(base, kind, size, count, zeros),
  integer_zero = step_integer(base, kind, zeros, zero_based = TRUE),
  relevel = step_relevel(base, kind, ref_level = "w"),
  regex = step_regex(base, kind, pattern = "u|w"),
  regex_named = step_regex(base, pet, pattern = "^cat", result = "feline",
                           options = list(ignore.case = TRUE)),
  normalize = step_normalize(base, a, holed),
  center = step_center(base, a, holed),
  scale = step_scale(base, a, holed, factor = 2),
  range = step_range(base, b, holed, min = -1, max = 3),
  range_open = step_range(base, b, clipping = FALSE),
  log = step_log(base, a, base = 2, offset = 1),
  log_signed = step_log(base, b, signed = TRUE),
  sqrt = step_sqrt(base, a),
  YeoJohnson = step_YeoJohnson(base, a, b, holed, zeros, count),
  YeoJohnson_bound = step_YeoJohnson(base, a, b, limits = c(0, 2)),
  BoxCox = step_BoxCox(base, a, y, count),
  discretize = step_discretize(base, a, holed),
  discretize_ties = step_discretize(base, zeros, num_breaks = 5, min_unique = 2),
  cut = step_cut(base, a, breaks = c(0.5, 1.2345, 1.2349)),
  cut_outside = step_cut(base, b, breaks = c(0, 2), include_outside_range = TRUE),
  ns = step_ns(base, a, b, deg_free = 4),
  ns_line = step_ns(base, b, deg_free = 1),
  ns_ties = step_ns(base, zeros, deg_free = 4),
  ns_knots = step_ns(base, b, options = list(knots = c(0, 2))),
  bs = step_bs(base, b),
  bs_knots = step_bs(base, a, b, deg_free = 5, degree = 2),
  spline_natural = step_spline_natural(base, b),
  spline_natural_2 = step_spline_natural(base, b, holed, deg_free = 2),
  spline_natural_3 = step_spline_natural(base, b, deg_free = 3),
  spline_natural_all = step_spline_natural(base, b, deg_free = 2, complete_set = TRUE),
  poly = step_poly(base, a, b, degree = 4),
  poly_raw = step_poly(base, b, options = list(raw = TRUE)),
  interact = step_interact(base, ~ a * b * holed + kind:a),
  interact_selector = base |> step_dummy(pet) |> step_interact(~ starts_with("pet"):b, sep = "_"),
  pca = step_pca(base, a, b, near, count, num_comp = 3),
  pca_scaled = step_pca(base, a, b, near, count, threshold = 0.9,
                        options = list(center = TRUE, scale. = TRUE)),
  impute_median = step_impute_median(base, holed),
  impute_mean = step_impute_mean(base, holed, trim = 0.2),
  impute_mode = step_impute_mode(base, kind),
  impute_knn = step_impute_knn(base, holed, kind, neighbors = 3,
                               impute_with = c(a, near, holed, pet, size)),
  impute_linear = step_impute_linear(base, holed, impute_with = c(b, pet, size)),
  indicate_na = step_indicate_na(base, holed, kind),
  zv = step_zv(base, all_predictors()),
  nzv = step_nzv(base, all_predictors()),
  corr = step_corr(base, all_numeric_predictors(), threshold = 0.7),
  corr_spearman = step_corr(base, all_of(numbers), threshold = 0.5, method = "spearman"),
  lincomb = step_lincomb(base, all_of(numbers)),
  rm = step_rm(base, all_nominal(), -pet),
  select = step_select(base, b, all_outcomes(), starts_with("ne")),
  date = step_date(base, when, features = c("year", "doy", "mday", "week", "decimal", "semester",
                                            "quarter", "dow", "month")),
  date_numbers = step_date(base, when, label = FALSE, keep_original_cols = FALSE),
  date_long = step_date(base, when, abbr = FALSE, ordinal = TRUE),
  time = step_time(base, when, features = c("am", "hour", "hour12", "minute", "second",
                                            "decimal_day")),
  mutate = step_mutate(base, a = a / b, big = a > 0.5, both = ifelse(pet == "cat", a, holed))
)

# Only what a step changed is recorded, beside the names of all the columns.
changes <- function(rec) {
  baked <- suppressWarnings(bake(prep(rec), new))
  same <- map_lgl(names(baked), \(name) identical(baked[[name]], bake(prep(base), new)[[name]]))
  factors <- keep(baked[!same], is.factor)
  list(columns = paste(names(baked), collapse = " "), values = as.list(baked[!same]),
       levels = map(factors, levels), ordered = map(factors, is.ordered))
}
kept <- function(rec) names(suppressWarnings(bake(prep(rec), NULL)))
cells <- recipe(class ~ ., read_table("cells"))
ames <- recipe(Sale_Price ~ ., read_table("ames"))
holidays <- grep("^JP|^special", listHolidays(), value = TRUE, invert = TRUE)

record("recipes", list(
  messy = mutate(messy, when = format(when, "%F %T")),
  baked = map(recipes, changes),
  naomit = bake(prep(step_naomit(base, holed, kind)), NULL)$y,
  filter = bake(prep(step_filter(base, holed > 0, pet != "dog")), NULL)$y,
  variance = tidy(prep(recipes$pca), 1, type = "variance")[1:3],
  cells_corr = kept(step_corr(cells, all_numeric_predictors(), threshold = 0.6)),
  ames_nzv = kept(step_nzv(ames, all_predictors())),
  holidays = map(set_names(holidays), \(name) {
    paste(format(holiday(2019:2025, name)), collapse = " ")
  })
))
