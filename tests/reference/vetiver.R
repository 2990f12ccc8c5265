# The body that vetiver's R client posts: predict() on an endpoint makes this call of toJSON().
# Run from this folder: Rscript vetiver.R
rows <- data.frame(
  weight = c(1.25, NA, 3),
  count = c(1L, NA, 3L),
  color = factor(c("red", NA, "blue")),
  note = c("good value", NA, "très bad"),
  member = c(TRUE, NA, FALSE),
  day = as.Date(c("2024-03-11", NA, "2024-01-01")),
  moment = as.POSIXct(c("2024-03-11 14:30:00", NA, "2024-07-01 00:00:00"), tz = "Europe/Paris"),
  row.names = c("p", "q", "r")
)
writeLines(jsonlite::toJSON(rows, na = "string"), "vetiver.json")
