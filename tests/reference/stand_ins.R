# conda-forge has no textrecipes, embed or discrim. These stand in for the parts that the ported
# scripts call. They follow those packages' documentation, and call the packages that they wrap.
library <- function(package) {
  name <- deparse(substitute(package))
  if (!name %in% c("textrecipes", "embed", "discrim")) base::library(name, character.only = TRUE)
}

# `learn(x, args, training)` gives a state, and `apply(x, state, args)` the columns that replace x.
stand_in <- function(learn, apply, tunable = NULL) {
  function(recipe, ...) {
    given <- rlang::enquos(...)
    named <- names(given) != ""
    fields <- list(terms = given[!named], role = "predictor", trained = FALSE, skip = FALSE,
                   id = rand_id("stand_in"), parts = list(learn = learn, apply = apply, tunable = tunable))
    add_step(recipe, do.call(step, c("stand_in", fields, lapply(given[named], rlang::eval_tidy)), quote = TRUE))
  }
}
prep.step_stand_in <- function(x, training, info, ...) {
  x$columns <- unname(recipes_eval_select(x$terms, training, info))
  x$state <- x$parts$learn(training[x$columns], x, training)
  x$trained <- TRUE
  x
}
bake.step_stand_in <- function(object, new_data, ...) {
  made <- object$parts$apply(new_data[object$columns], object$state, object)
  bind_cols(new_data[setdiff(names(new_data), object$columns)], made)
}
tunable.step_stand_in <- function(x, ...) {
  names <- as.character(x$parts$tunable)
  tibble(name = names, call_info = lapply(names, \(name) list(pkg = "dials", fun = name)),
         source = "recipe", component = "step_stand_in", component_id = x$id)
}

stringi::stri_locale_set("en_US")  # the C locale has other rules for full stops and colons
nothing <- \(...) NA
each_document <- \(f) \(x, state, args) mutate(x, across(everything(), \(v) lapply(v, f, state)))
step_tokenize <- stand_in(nothing, each_document(\(text, state) tokenizers::tokenize_words(as.character(text))[[1]]))
step_stopwords <- stand_in(\(...) stopwords::stopwords("en"), each_document(\(words, state) words[!words %in% state]))
step_stem <- stand_in(nothing, each_document(\(words, state) SnowballC::wordStem(words)))
step_tokenfilter <- stand_in(
  function(x, args, training) {
    counts <- table(unlist(x[[1]]))
    counts <- counts[counts >= args$min_times]
    head(names(counts)[order(-counts, names(counts), method = "radix")], args$max_tokens)
  },
  each_document(\(words, state) words[words %in% state]),
  tunable = "max_tokens"
)
term_counts <- \(x, terms) t(vapply(x[[1]], \(words) c(table(factor(words, terms))), numeric(length(terms))))
step_tfidf <- stand_in(
  \(x, ...) log(1 + nrow(x) / colSums(term_counts(x, sort(unique(unlist(x[[1]])))) > 0)),
  function(x, idf, args) {
    counts <- term_counts(x, names(idf))
    values <- sweep(counts / pmax(rowSums(counts), 1), 2, idf, "*")
    as_tibble(values) |> rename_with(\(term) paste("tfidf", names(x), term, sep = "_"))
  }
)

step_umap <- stand_in(
  function(x, args, training) {
    uwot::umap(x, y = select(training, !!!args$outcome)[[1]], n_components = args$num_comp,
               min_dist = args$min_dist, ret_model = TRUE)
  },
  \(x, model, args) as_tibble(uwot::umap_transform(x, model), .name_repair = \(n) paste0("UMAP", seq_along(n))),
  tunable = "num_comp"
)

discriminant_engine <- function(model, engine, func, defaults, probabilities) {
  mode <- "classification"
  set_model_engine(model, mode, engine)
  set_fit(model, mode, engine, list(interface = "formula", protect = c("formula", "data"), func = func, defaults = defaults))
  set_encoding(model, mode, engine, list(predictor_indicators = "traditional", compute_intercept = TRUE,
                                         remove_intercept = TRUE, allow_sparse_x = FALSE))
  arguments <- c(list(object = quote(object$fit), newdata = quote(new_data)), probabilities)
  post <- \(x, object) as_tibble(if (is.list(x)) x$posterior else x)
  set_pred(model, mode, engine, "prob", list(pre = NULL, post = post, func = c(fun = "predict"), args = arguments))
}
discriminant_engine("discrim_linear", "MASS", c(pkg = "MASS", fun = "lda"), list(), list())
discriminant_engine("discrim_quad", "MASS", c(pkg = "MASS", fun = "qda"), list(), list())
discriminant_engine("discrim_flexible", "earth", c(pkg = "mda", fun = "fda"),
                    list(method = quote(earth::earth)), list(type = "posterior"))
set_model_arg("discrim_flexible", "earth", "prod_degree", "degree", list(pkg = "dials", fun = "prod_degree"), FALSE)
