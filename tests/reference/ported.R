# Runs the scripts in tests/ported, or those that are named as arguments, and records the small plain
# tables that each leaves. They need finetune, lme4, stacks, the engines' packages, mda, mixOmics,
# fastICA, bestNormalize, uwot, tokenizers and stopwords.
source("tests/reference/setup.R")
source("tests/reference/stand_ins.R")

tables_of <- function(path) {
  script <- new.env()
  source(path, local = script)
  plain <- \(x) is.data.frame(x) && nrow(x) <= 100 && !any(sapply(x, is.list))
  Filter(plain, as.list(script, sorted = TRUE)) |> lapply(\(x) lapply(x, \(v) I(as.vector(v))))
}

every <- tools::file_path_sans_ext(list.files("tests/ported", "[.]R$"))
tables <- jsonlite::read_json("tests/reference/ported.json", simplifyVector = TRUE) |>
  lapply(lapply, lapply, \(values) I(unlist(values)))
for (name in if (length(commandArgs(TRUE))) commandArgs(TRUE) else every) {
  tables[[name]] <- tables_of(file.path("tests/ported", paste0(name, ".R")))
}
record("ported", tables)
