# Runs a folder's setup.R once, then times its code.R for each line that arrives on stdin.
local({
  folder <- commandArgs(trailingOnly = TRUE)[1]
  reply <- function(...) {
    cat("\n@reply", jsonlite::toJSON(list(...), auto_unbox = TRUE, digits = NA, na = "null"), "\n")
    flush(stdout())
  }
  tryCatch(
    {
      source("tests/reference/setup.R")
      for (path in list.files(folder, "[.]csv$", full.names = TRUE)) {
        table <- read.csv(path, stringsAsFactors = TRUE, check.names = FALSE)
        assign(tools::file_path_sans_ext(basename(path)), as_tibble(table), globalenv())
      }
      suppressMessages(source(file.path(folder, "setup.R")))
      code <- parse(file.path(folder, "code.R"))
      input <- file("stdin", "r")
      reply(ready = TRUE)
      while (length(readLines(input, 1))) {
        used <- system.time(value <- eval(code, globalenv()))
        versions <- vapply(loadedNamespaces(), function(x) format(packageVersion(x)), "")
        reply(
          wall = used[["elapsed"]],
          cpu = sum(used[names(used) != "elapsed"], na.rm = TRUE),
          score = as.numeric(unlist(value)),
          versions = as.list(c(R = format(getRversion()), versions))
        )
      }
    },
    packageNotFoundError = function(error) {
      cat('\n@reply {"missing": "R has no package ', error$package, '"}\n', sep = "")
    }
  )
})
