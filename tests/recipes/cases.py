"""A small messy table, and a recipe for every step. tests/reference/recipes.R has the same in R."""

import pandas as pd

import tidyboost as tb
from tests.tables import from_r

R = from_r("recipes")
SIZES = ["small", "medium", "large", "huge"]
MESSY = pd.DataFrame(R["messy"]).assign(
    size=lambda d: pd.Categorical(d["size"], SIZES, ordered=True),
    when=lambda d: pd.to_datetime(d["when"]),
)
TRAIN, NEW = MESSY.iloc[:80], MESSY.iloc[80:]
NUMBERS = ["a", "b", "near", "total", "zeros", "count"]
DATE_PARTS = ["year", "doy", "mday", "week", "decimal", "semester", "quarter", "dow", "month"]
TIME_PARTS = ["am", "hour", "hour12", "minute", "second", "decimal_day"]

base = tb.recipe("y ~ .", TRAIN)
DETERMINISTIC = {
    "dummy": base.step_dummy("kind", "pet", "size"),
    "one_hot": base.step_dummy("kind", "size", one_hot=True, keep_original_cols=True),
    "other": base.step_other("kind", "pet", "size", threshold=0.15),
    "other_count": base.step_other("kind", threshold=30, other="rest"),
    "novel": base.step_novel("kind", "size"),
    "unknown": base.step_unknown("kind", "size"),
    "string2factor": base.step_string2factor("pet"),
    "num2factor": base.step_num2factor("count", levels=SIZES, ordered=True),
    "integer": base.step_integer("kind", "size", "count", "zeros"),
    "integer_zero": base.step_integer("kind", "zeros", zero_based=True),
    "relevel": base.step_relevel("kind", ref_level="w"),
    "regex": base.step_regex("kind", pattern="u|w"),
    "regex_named": base.step_regex(
        "pet", pattern="^cat", result="feline", options={"ignore_case": True}
    ),
    "normalize": base.step_normalize("a", "holed"),
    "center": base.step_center("a", "holed"),
    "scale": base.step_scale("a", "holed", factor=2),
    "range": base.step_range("b", "holed", min=-1, max=3),
    "range_open": base.step_range("b", clipping=False),
    "log": base.step_log("a", base=2, offset=1),
    "log_signed": base.step_log("b", signed=True),
    "sqrt": base.step_sqrt("a"),
    "YeoJohnson": base.step_YeoJohnson("a", "b", "holed", "zeros", "count"),
    "YeoJohnson_bound": base.step_YeoJohnson("a", "b", limits=(0, 2)),
    "BoxCox": base.step_BoxCox("a", "y", "count"),
    "discretize": base.step_discretize("a", "holed"),
    "discretize_ties": base.step_discretize("zeros", num_breaks=5, min_unique=2),
    "cut": base.step_cut("a", breaks=[0.5, 1.2345, 1.2349]),
    "cut_outside": base.step_cut("b", breaks=[0, 2], include_outside_range=True),
    "ns": base.step_ns("a", "b", deg_free=4),
    "ns_line": base.step_ns("b", deg_free=1),
    "ns_ties": base.step_ns("zeros", deg_free=4),
    "ns_knots": base.step_ns("b", options={"knots": [0, 2]}),
    "bs": base.step_bs("b"),
    "bs_knots": base.step_bs("a", "b", deg_free=5, degree=2),
    "spline_natural": base.step_spline_natural("b"),
    "spline_natural_2": base.step_spline_natural("b", "holed", deg_free=2),
    "spline_natural_3": base.step_spline_natural("b", deg_free=3),
    "spline_natural_all": base.step_spline_natural("b", deg_free=2, complete_set=True),
    "poly": base.step_poly("a", "b", degree=4),
    "poly_raw": base.step_poly("b", options={"raw": True}),
    "interact": base.step_interact("~ a * b * holed + kind:a"),
    "interact_selector": base.step_dummy("pet").step_interact("~ starts_with('pet'):b", sep="_"),
    "pca": base.step_pca("a", "b", "near", "count", num_comp=3),
    "pca_scaled": base.step_pca(
        "a", "b", "near", "count", threshold=0.9, options={"center": True, "scale": True}
    ),
    "impute_median": base.step_impute_median("holed"),
    "impute_mean": base.step_impute_mean("holed", trim=0.2),
    "impute_mode": base.step_impute_mode("kind"),
    "impute_knn": base.step_impute_knn(
        "holed", "kind", neighbors=3, impute_with=["a", "near", "holed", "pet", "size"]
    ),
    "impute_linear": base.step_impute_linear("holed", impute_with=["b", "pet", "size"]),
    "indicate_na": base.step_indicate_na("holed", "kind"),
    "zv": base.step_zv(tb.all_predictors()),
    "nzv": base.step_nzv(tb.all_predictors()),
    "corr": base.step_corr(tb.all_numeric_predictors(), threshold=0.7),
    "corr_spearman": base.step_corr(NUMBERS, threshold=0.5, method="spearman"),
    "lincomb": base.step_lincomb(NUMBERS),
    "rm": base.step_rm(tb.all_nominal(), -tb.all_of("pet")),
    "select": base.step_select("b", tb.all_outcomes(), tb.starts_with("ne")),
    "date": base.step_date("when", features=DATE_PARTS),
    "date_numbers": base.step_date("when", label=False, keep_original_cols=False),
    "date_long": base.step_date("when", abbr=False, ordinal=True),
    "time": base.step_time("when", features=TIME_PARTS),
    "mutate": base.step_mutate(a="a / b", big="a > 0.5", both="ifelse(pet == 'cat', a, holed)"),
}

numeric = base.step_select(NUMBERS, "pet", "y")
pasted = base.step_mutate(note="paste('The', pet, 'is', kind, 'and', size)")
tokens = pasted.step_tokenize("note")
EVERY = DETERMINISTIC | {
    "dummy_hash": base.step_dummy_hash("kind", "pet", num_terms=4),
    "lencode_glm": base.step_lencode_glm("kind", "pet"),
    "lencode_mixed": base.step_lencode_mixed("kind", "pet"),
    "lencode_classes": base.step_lencode_mixed("kind", outcome="pet"),
    "pca_truncated": base.step_pca_truncated("a", "b", "near", "count", num_comp=2),
    "pls": base.step_pls("a", "b", "near", "count", predictor_prop=0.7),
    "ica": base.step_ica("a", "zeros", num_comp=2, seed=1),
    "spatialsign": base.step_spatialsign("a", "b", "holed"),
    "orderNorm": base.step_orderNorm("a", "holed", "zeros", "flat"),
    "select_vip": base.step_select_vip("a", "b", "pet", model=tb.linear_reg(), top_p=1),
    "rose": base.step_mutate(high="a > 1").step_rose("high"),
    "impute_bag": base.step_impute_bag("holed", "kind", trees=3),
    "harmonic": base.step_harmonic("a", "when", frequency=[1, 2], cycle_size=7),
    "holiday": base.step_holiday("when"),
    "function": base.step_mutate(initial=lambda d: d["pet"].str[0], long=lambda d: d["a"] > 1),
    "naomit": base.step_naomit(),
    "filter": base.step_filter("a > 1"),
    "downsample": base.step_downsample("pet"),
    "upsample": base.step_upsample("pet"),
    "smote": numeric.step_smote("pet"),
    "tf": tokens.step_stopwords("note").step_stem("note").step_tf("note"),
    "tfidf": tokens.step_ngram("note", num_tokens=2).step_tokenfilter("note").step_tfidf("note"),
    "texthash": base.step_tokenize("kind", "pet", token="characters")
    .step_tokenmerge("kind", "pet")
    .step_texthash("tokenmerge", num_terms=4),
    "textfeature": pasted.step_textfeature("note"),
    "text_normalization": base.step_text_normalization("kind", "size", normalization_form="nfkc"),
    "clean_levels": base.step_clean_levels("kind", "size"),
}
