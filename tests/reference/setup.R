# Sourced by each script here. Run one from the project's root: Rscript tests/reference/<topic>.R
suppressMessages(library(tidymodels))

read_table <- function(name) {
  paths <- file.path(c("tests/data", "tidyboost/datasets"), paste0(name, ".csv.gz"))
  read.csv(paths[file.exists(paths)][1], stringsAsFactors = TRUE) |>
    as_tibble() |>
    mutate(across(where(is.integer), as.double))
}

record <- function(topic, values) {
  path <- file.path("tests/reference", paste0(topic, ".json"))
  jsonlite::write_json(values, path, digits = I(12), na = "null", dataframe = "columns",
                       auto_unbox = TRUE)
}
