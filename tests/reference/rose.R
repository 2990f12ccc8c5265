# Needs ROSE, which is called as themis calls it. Run it from the project's root.
cells <- read.csv("tests/data/cells.csv.gz", stringsAsFactors = TRUE)
cells <- cells[1:300, c("class", "area_ch_1", "avg_inten_ch_2", "fiber_width_ch_1")]

set.seed(1)
made <- ROSE::ROSE(class ~ ., cells, N = floor(2 * max(table(cells$class)) * 200), p = 0.3,
                   hmult.majo = 0.5, hmult.mino = 2)$data
by_class <- function(f) lapply(split(made[-1], made$class), \(x) sapply(x, f))
jsonlite::write_json(list(rows = as.list(table(made$class)), mean = by_class(mean), sd = by_class(sd)),
                     "tests/reference/rose.json", digits = I(6), auto_unbox = TRUE)
