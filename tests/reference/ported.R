# Needs lme4. Runs each script in tests/ported, and records the small plain tables that it leaves.
source("tests/reference/setup.R")

tables_of <- function(path) {
  script <- new.env()
  source(path, local = script)
  plain <- \(x) is.data.frame(x) && nrow(x) <= 100 && !any(sapply(x, is.list))
  Filter(plain, as.list(script, sorted = TRUE)) |> lapply(\(x) lapply(x, \(v) I(as.vector(v))))
}

paths <- list.files("tests/ported", "[.]R$", full.names = TRUE)
record("ported", lapply(setNames(paths, tools::file_path_sans_ext(basename(paths))), tables_of))
