source("tests/reference/setup.R")

concrete <- read_table("concrete")
penguins <- drop_na(read_table("penguins")) |> mutate(w = 1 + row_number() %% 3)
new <- penguins[seq(1, 333, 30), ]
mass <- body_mass_g ~ bill_length_mm + island + flipper_length_mm + sex
sex <- sex ~ bill_length_mm + island + bill_depth_mm + species
island <- island ~ bill_length_mm + bill_depth_mm + sex
fitted <- function(spec, formula, weighted = FALSE) {
  flow <- workflow(formula, spec)
  if (!weighted) return(fit(flow, penguins))
  fit(add_case_weights(flow, w), mutate(penguins, w = importance_weights(w)))
}
wald <- function(model) {
  ends <- confint.default(extract_fit_engine(model), level = 0.9)
  mutate(tidy(model), conf.low = ends[, 1], conf.high = ends[, 2])
}
baked <- function(model) hardhat::forge(new, extract_mold(model)$blueprint)$predictors
values <- list()

for (weighted in c(FALSE, TRUE)) {
  tag <- function(name) paste0(name, if (weighted) "_weighted")
  model <- fitted(linear_reg(), mass, weighted)
  values[[tag("lm")]] <- list(
    tidy = tidy(model, conf.int = TRUE, conf.level = 0.9), glance = glance(model),
    conf_int = predict(model, new, type = "conf_int", level = 0.9),
    pred_int = suppressWarnings(predict(model, new, type = "pred_int")),
    std_error = predict(extract_fit_engine(model), baked(model), se.fit = TRUE)$se.fit
  )
  model <- fitted(logistic_reg(), sex, weighted)
  values[[tag("glm")]] <- list(
    tidy = wald(model), glance = glance(model),
    conf_int = predict(model, new, type = "conf_int", level = 0.9, std_error = TRUE)
  )
  for (mixture in c(0, 0.5, 1)) {
    net <- function(model, penalty) {
      model(penalty = !!penalty, mixture = !!mixture) |>
        set_engine("glmnet", control = list(thresh = 1e-14, maxit = 1e7))
    }
    name <- tag(paste0("glmnet_", mixture))
    linear <- fitted(net(linear_reg, 90), mass, weighted)
    values[[name]] <- list(
      tidy = tidy(linear), linear = predict(linear, new),
      logistic = predict(fitted(net(logistic_reg, 0.03), sex, weighted), new, type = "prob"),
      multinom = predict(fitted(net(multinom_reg, 0.04), island, weighted), new, type = "prob")
    )
  }
}

spec <- multinom_reg(penalty = 0.1) |>
  set_engine("nnet", reltol = 1e-15, maxit = 5000)
model <- fitted(spec, island)
direct <- nnet::multinom(island, penguins, decay = 0.1, reltol = 1e-15, maxit = 5000, Hess = TRUE)
values$nnet <- list(
  tidy = tidy(direct), glance = glance(direct), prob = predict(model, new, type = "prob")
)

families <- list(gaussian = gaussian(), poisson = poisson(), Gamma = Gamma("log"))
for (name in names(families)) {
  model <- glm(mass, families[[name]], penguins)
  values[[name]] <- list(tidy = tidy(model), glance = glance(model))
}
model <- fitted(set_engine(linear_reg(), "glm"), mass)
values$gaussian$conf_int <- predict(model, new, type = "conf_int")
values$probit <- tidy(fitted(set_engine(logistic_reg(), "glm", family = binomial("probit")), sex))
model <- fit(linear_reg(), body_mass_g ~ 0 + sex + w + I(2 * w) + bill_depth_mm, penguins)
values$aliased <- list(tidy = tidy(model), glance = glance(model))

machines <- list(
  rbf = svm_rbf(cost = 2, rbf_sigma = 0.2, margin = 0.2) |> set_engine("kernlab", tol = 1e-7),
  poly = svm_poly(degree = 2, scale_factor = 0.3) |> set_engine("kernlab", tol = 1e-7),
  linear = svm_linear(cost = 0.5) |> set_engine("kernlab", tol = 1e-7)
)
for (name in names(machines)) {
  set.seed(1)
  classifier <- set_mode(machines[[name]], "classification")
  averaged <- function(formula) {
    models <- replicate(20, fitted(classifier, formula), simplify = FALSE)
    chances <- Reduce(`+`, lapply(models, predict, new, type = "prob")) / 20
    bind_cols(predict(models[[1]], new), chances)
  }
  values[[paste0("kernlab_", name)]] <- list(
    numeric = predict(fitted(set_mode(machines[[name]], "regression"), mass), new),
    two = averaged(sex),
    three = averaged(island)
  )
}
set.seed(1)
values$sigma <- mean(replicate(20, {
  model <- fit(svm_rbf("regression"), compressive_strength ~ ., concrete[seq(1, 1030, 3), ])
  kernlab::kpar(kernlab::kernelf(model$fit))$sigma
}))

liblinear <- function(mode, formula) {
  spec <- svm_linear(mode) |> set_engine("LiblineaR", epsilon = 1e-9)
  steps <- recipe(formula, penguins) |>
    step_normalize(all_numeric_predictors()) |>
    step_dummy(all_nominal_predictors())
  predict(fit(workflow(steps, spec), penguins), new)
}
values$liblinear <- list(
  numeric = liblinear("regression", mass), two = liblinear("classification", sex),
  three = liblinear("classification", island)
)

record("engines", values)
