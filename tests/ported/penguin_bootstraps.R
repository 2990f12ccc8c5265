# How stable a logistic regression's coefficients are over bootstraps.
penguins <- read_table("penguins") |> drop_na() |> select(-island)

set.seed(123)
penguin_boot <- bootstraps(penguins, times = 12, strata = sex)
first_rows <- analysis(penguin_boot$splits[[1]]) |> head(3)

glm_spec <- logistic_reg() |> set_engine("glm")
penguin_wf <- workflow() |>
  add_formula(sex ~ species + bill_depth_mm + body_mass_g) |>
  add_model(glm_spec)

get_coefs <- function(x) x |> extract_fit_parsnip() |> tidy()
glm_rs <- penguin_wf |>
  fit_resamples(resamples = penguin_boot,
                control = control_resamples(save_pred = TRUE, extract = get_coefs))
scores <- collect_metrics(glm_rs)
by_resample <- collect_metrics(glm_rs, summarize = FALSE)
coefs <- collect_extracts(glm_rs) |> unnest(.extracts)
spread <- coefs |> group_by(term) |> summarize(mean = mean(estimate), sd = sd(estimate))
averaged <- collect_predictions(glm_rs, summarize = TRUE) |> arrange(.row) |> head(4)
mean_counts <- conf_mat_resampled(glm_rs)

final_fit <- glm_spec |> fit(sex ~ species * bill_depth_mm + log(body_mass_g), data = penguins)
odds <- tidy(final_fit, exponentiate = TRUE)
new_birds <- crossing(species = c("Adelie", "Gentoo"), bill_depth_mm = 16, body_mass_g = 4800)
chances <- bind_cols(predict(final_fit, new_birds, type = "prob"),
                     predict(final_fit, new_birds, type = "conf_int"))
