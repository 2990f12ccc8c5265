source("tests/reference/setup.R")
library(survival)

# Whole times make ties between events, censored times and evaluation times. The last training time
# is censored, so the probability of remaining uncensored falls to 0 before the last evaluation.
set.seed(1)
sample_rows <- function(n, last) {
  x <- rnorm(n)
  event_time <- ceiling(rexp(n, exp(x) / 8))
  end <- pmin(floor(runif(n, 0, 25)), last)
  tibble(time = pmin(event_time, end), event = as.integer(event_time <= end & event_time < last),
         .pred_time = round(8 / exp(x + rnorm(n, 0, 0.5))) + 1,
         count = seq_len(n) %% 4, share = 1 / (1 + seq_len(n) %% 5))
}
train <- sample_rows(60, 14)
test <- sample_rows(50, 30)
times <- c(0, 2, 5, 9.5, 14, 16)

# parsnip's weights. Its check for the censored package is skipped, as nothing here needs that.
assignInNamespace("check_installed", function(...) NULL, "rlang")
with_weights <- function(weights) {
  if (is.null(weights)) weights <- rep(1, nrow(train))
  # prodlim rounds the weight of tied events down, so fractions are scaled up to whole numbers.
  if (any(weights %% 1 > 0)) weights <- round(60 * weights)
  rows <- train[weights > 0, ]
  fit <- rlang::inject(prodlim::prodlim(Surv(time, event) ~ 1, rows, reverse = TRUE,
                                        caseweights = !!weights[weights > 0]))
  model <- list(censor_probs = parsnip:::new_reverse_km_fit(NULL, fit, label = "reverse_km"))
  d <- mutate(test, surv = Surv(time, event))
  curves <- map(d$.pred_time, \(t) tibble(.eval_time = times, .pred_survival = round(exp(-times / t), 2)))
  # prodlim gives no probability after the last training time, so the weights stop there.
  mutate(d, .pred = parsnip:::add_graf_weights_vec(model, curves, surv))
}
weights_of <- function(d) do.call(rbind, map(d$.pred, ".weight_censored"))
kinds <- list(plain = NULL, count = "count", share = "share")
scored <- map(kinds, \(w) with_weights(if (!is.null(w)) train[[w]]))
censoring <- map(scored, weights_of)
scored <- map(scored, \(d) mutate(d, .pred = map(.pred, \(p) filter(p, .eval_time %in% times[2:5]))))

test$count_y <- rpois(50, test$.pred_time)
test$class <- factor(sample(c("a", "b", "c"), 50, TRUE))
prob <- matrix(round(runif(150), 2) + 0.01, 50, dimnames = list(NULL, paste0(".pred_", c("a", "b", "c"))))
test <- bind_cols(test, as_tibble(prob / rowSums(prob)))
costs <- tibble(truth = c("c", "a", "b", "b"), estimate = c("a", "b", "b", "c"), cost = c(5, 2, -1, 0.5))

each_kind <- function(score) imap(kinds, \(w, kind) score(scored[[kind]], if (!is.null(w)) test[[w]]))
dynamic <- function(metric) each_kind(\(d, w) metric(d$surv, d$.pred, case_weights = w)$.estimate)
record("outcome_metrics", list(
  train = train, test = test, times = times, costs = costs, censoring = censoring,
  survival = do.call(rbind, map(scored$plain$.pred, ".pred_survival")),
  curves = each_kind(\(d, w) {
    curve <- yardstick:::roc_curve_survival_vec(d$surv, d$.pred, case_weights = w)
    select(curve, sensitivity, specificity, .eval_time)
  }),
  scores = list(
    concordance_survival = each_kind(\(d, w) concordance_survival_vec(d$surv, d$.pred_time, case_weights = w)),
    brier_survival = dynamic(brier_survival_vec),
    roc_auc_survival = dynamic(roc_auc_survival_vec),
    brier_survival_integrated = each_kind(\(d, w) brier_survival_integrated_vec(d$surv, d$.pred, case_weights = w)),
    poisson_log_loss = each_kind(\(d, w) poisson_log_loss_vec(test$count_y, test$.pred_time, case_weights = w)),
    classification_cost = each_kind(\(d, w) map_dbl(list(NULL, costs), \(costs)
      classification_cost_vec(test$class, prob / rowSums(prob), costs = costs, case_weights = w)))
  )
))
