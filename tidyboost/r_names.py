"""R's functions and arguments that tidyboost lacks, with what to write instead.

docs/porting.md lists them too.
"""

from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

from tidyboost.errors import AbsentNameError, SpecError

F = TypeVar("F", bound=Callable[..., Any])

RETIRED = {
    "pull_workflow_fit": "extract_fit_parsnip",
    "pull_workflow_spec": "extract_spec_parsnip",
    "pull_workflow_prepped_recipe": "extract_recipe",
    "pull_workflow_preprocessor": "extract_preprocessor",
    "pull_workflow": "extract_workflow",
    "pull_workflow_set_result": "extract_workflow_set_result",
    "extract_model": "extract_fit_engine",
    "step_bagimpute": "step_impute_bag",
    "step_knnimpute": "step_impute_knn",
    "step_meanimpute": "step_impute_mean",
    "step_medianimpute": "step_impute_median",
    "step_modeimpute": "step_impute_mode",
    "surv_reg": "survival_reg",
    "varying": "tune",
}

# Names that share their advice share a key.
MISSING = {
    # Models
    "gen_additive_mod": "Use `mars`, or a linear model after `step_spline_natural`.",
    "C5_rules rule_fit bart": "Use `cubist_rules`, `boost_tree` or `rand_forest`.",
    "pls": "Use a linear model after `step_pls`.",
    "k_means hier_clust tune_cluster": "Use scikit-learn's clustering on the output of `bake`.",
    "set_new_model set_model_mode set_model_engine set_model_arg set_dependency set_encoding "
    "set_fit set_pred": (
        "Subclass `extend.Engine`, and call `register_engine` or `extend.register_model`."
    ),
    "show_model_info": "Use `show_engines`.",
    "control_parsnip control_workflow required_pkgs tidymodels_prefer "
    "default_recipe_blueprint": "Leave it out, since nothing here needs it.",
    "extract_mold pull_workflow_mold": "Use `extract_recipe`, and `bake` the training rows.",
    "extract_postprocessor": "Use `extract_tailor`.",
    "extract_fit_time": "Time the call with `time.perf_counter`.",
    "butcher bundle": "Use `save`, which leaves out what prediction does not need.",
    "use_ranger use_xgboost use_glmnet use_kknn use_earth use_cubist": (
        "Start from a script in the `examples` folder, or from `auto_recipe(...).code()`."
    ),
    # Steps
    "step_inverse step_logit step_invlogit step_hyperbolic step_relu step_ratio "
    "step_intercept step_geodist step_mutate_at": "Write the formula in `step_mutate`.",
    "step_bin2factor step_factor2string step_unorder step_ordinalscore": (
        "Use `step_mutate` with `factor` or `as_character`, or `step_integer`."
    ),
    "step_count step_dummy_extract step_dummy_multi_choice": (
        "Use `step_regex`, or `step_tokenize` and then `step_tf`."
    ),
    "step_arrange step_rename step_rename_at step_sample step_shuffle step_slice step_profile"
    " step_filter_missing": "Do it with pandas, before the recipe.",
    "step_percentile": "Use `step_orderNorm`.",
    "step_spline_b step_spline_convex step_spline_monotone step_spline_nonnegative "
    "step_poly_bernstein": "Use `step_bs`, `step_spline_natural` or `step_poly`.",
    "step_impute_lower step_impute_roll step_lowerimpute step_rollimpute": (
        "Use `step_impute_median` or `step_impute_knn`."
    ),
    "step_kpca step_kpca_poly step_kpca_rbf step_isomap step_nnmf step_nnmf_sparse "
    "step_pca_sparse": (
        "Use `step_pca` or `step_umap`, or wrap a scikit-learn transformer in a `Step` of your own."
    ),
    "step_classdist step_classdist_shrunken step_depth": "Use `step_pls`, or a discriminant model.",
    "step_discretize_cart step_discretize_xgb": "Use `step_discretize` or `step_cut`.",
    "step_lencode step_lencode_bayes step_embed step_woe step_collapse_cart "
    "step_collapse_stringdist": "Use `step_lencode_mixed` or `step_other`.",
    "step_adasyn step_bsmote step_smotenc step_nearmiss step_tomek": (
        "Use `step_smote`, `step_rose` or `step_downsample`."
    ),
    "step_lemma step_pos_filter step_tokenize_bpe step_tokenize_wordpiece "
    "step_tokenize_sentencepiece": (
        "Use `step_tokenize`, and `step_stem` to join the forms of a word."
    ),
    "step_untokenize step_sequence_onehot": (
        "Use `step_tf` or `step_texthash`, after `step_ngram` to keep the order of words."
    ),
    "step_lda step_word_embeddings": "Use `step_pca_truncated` after `step_tfidf`.",
    "step_clean_names": "Leave it out: any name works, in backticks.",
    "check_class check_cols check_missing check_new_values check_range": (
        "New data's columns and types are always checked. Check its values with pandas."
    ),
    "remove_role": "Give the column another role with `update_role`.",
    "all_double all_double_predictors all_integer all_integer_predictors": (
        "Use `all_numeric` or `all_numeric_predictors`."
    ),
    "all_factor all_factor_predictors all_string all_string_predictors all_unordered "
    "all_unordered_predictors": (
        "Use `all_nominal` or `all_nominal_predictors`, less `all_ordered` if need be."
    ),
    "all_datetime all_datetime_predictors": "Use `all_date` or `all_date_predictors`.",
    "where num_range last_col": "Use `matches`, or give a list of names.",
    # Resampling and searching
    "group_bootstraps group_mc_cv group_validation_split group_initial_validation_split": (
        "Use `group_vfold_cv` or `group_initial_split`."
    ),
    "clustering_cv spatial_clustering_cv spatial_block_cv": (
        "Cluster the rows, and give the clusters to `group_vfold_cv`."
    ),
    "validation_time_split": "Use `initial_validation_time_split` and `validation_set`.",
    "apparent permutations reverse_splits reshuffle_rset": (
        "Build the plan with `make_splits` and `manual_rset`."
    ),
    "complement": "Use a split's `assessment_rows`.",
    "int_bca": "Use `int_t` or `int_pctl`.",
    "exp_improve prob_improve conf_bound": (
        "Leave it out: `tune_bayes` has no acquisition function. For a Gaussian process, give "
        "`tune_optuna` a sampler."
    ),
    "tune_race_win_loss": "Use `tune_race_anova`.",
    "crossing expand_grid": "Give `grid=` a dict of lists.",
    "sample_size": "Use `sample_prop`, since a model's `sample_size` is a proportion.",
    "new_quant_param new_qual_param range_set value_set value_seq": (
        "Give `tune` a `range` or `values`, and list values with `grid_regular`."
    ),
    "tunable tune_args": "Use `extract_parameter_set_dials`.",
    "finalize_tailor": "Use `finalize_workflow`.",
    "show_notes": "Use `collect_notes`.",
    "compute_metrics": "Group `collect_predictions` by `.config`, and give that to the metric.",
    "anti_join": "Index a workflow set with the ids to keep. For frames, use pandas' `isin`.",
    "leave_var_out_formulas": 'Give `workflow_set` a dict of formulas such as `"y ~ . - x"`.',
    "update_workflow_model update_workflow_recipe": (
        "Change the workflow from `extract_workflow`, and make a set with `as_workflow_set`."
    ),
    "option_add_parameters": "Use `option_add` with `param_info`.",
    # Metrics and predictions
    "huber_loss_pseudo iic rpd rpiq metric_summarizer metric_vec_template new_numeric_metric "
    "new_class_metric new_prob_metric new_groupwise_metric": (
        "Decorate a function with `numeric_metric`, `class_metric` or `prob_metric`."
    ),
    "roc_aunp roc_aunu": 'Use `roc_auc`, with the estimator `"macro_weighted"` or `"macro"`.',
    "vi_model vi_permute vi_shap vi_firm": "Use `vi` with a `method`, or `partial_dependence`.",
    "make_class_pred class_pred append_class_pred adjust_equivocal_zone": (
        "Use `make_two_class_pred` on the predicted probabilities."
    ),
    "cal_estimate_logistic cal_estimate_multinomial cal_estimate_beta cal_apply": (
        "Use `tailor().adjust_probability_calibration`."
    ),
    "cal_estimate_linear cal_estimate_isotonic cal_estimate_isotonic_boot": (
        'Use a tailor\'s calibration, with the method `"linear"` or `"isotonic"`.'
    ),
    "cal_validate_logistic cal_validate_isotonic cal_validate_beta cal_validate_linear": (
        "Resample a workflow whose tailor calibrates, with `method=tune()`."
    ),
    "bound_prediction": "Use `tailor().adjust_numeric_range`.",
    "int_conformal_full control_conformal_full": (
        "Use `int_conformal_cv`, which also needs no calibration rows."
    ),
    "Surv": 'Write it in the formula, as in `"Surv(time, event) ~ ."`.',
    "extract_surv_time extract_surv_status": "Read the table's own columns of times and events.",
    "royston_survival": "Use `concordance_survival`.",
}

_CENSORED = "For censored times, use boost_tree() or proportional_hazards()."
# R's engines, each with ours from the nearest on, and more advice. A model that has none of those
# is given its default engine.
ABSENT_ENGINES = {
    "stan": ("", "It has no priors. For intervals, predict with type='conf_int'."),
    "lmer glmer stan_glmer lme gee gls": (
        "",
        "For random intercepts, encode the groups with step_lencode_mixed().",
    ),
    "keras keras3 brulee brulee_two_layer": ("glmnet sklearn", ""),
    "spark h2o h2o_gbm": ("glmnet", "It needs no cluster, and takes a data frame."),
    "C5.0": ("adaboost", ""),
    "partykit aorsf grf mboost": ("", _CENSORED),
    "flexsurv flexsurvspline": ("", ""),
    "hurdle zeroinfl": ("", "For many zeros, linear_reg() with 'glm' takes family='tweedie'."),
    "liquidSVM": ("kernlab", ""),
    "sda sparsediscrim": ("mda", "For stronger shrinkage, use discrim_regularized()."),
}

_EVERY_CORE = "A search uses every core by itself. For processes, use joblib.parallel_config."
_CONTROLS = "control_grid control_resamples control_last_fit control_race control_bayes"
# By the functions or engines that have them in R, and then by the arguments, as above.
LEFT_OUT = {
    _CONTROLS: {"pkgs backend_options": _EVERY_CORE},
    "control_sim_anneal": {
        "pkgs backend_options": _EVERY_CORE,
        "save_history": "collect_metrics() has each score, and verbose_iter=True logs each move.",
    },
    "perf_mod contrast_models": {
        "iter chains cores refresh seed verbose prior prior_intercept prior_aux family": (
            "The posterior is a t distribution, which needs no sampler and no prior."
        ),
        "hetero_var formula": "Each model and each difference has a variance of its own.",
        "transform": "Transform a frame of the scores first.",
        "filter": "Call filter_parameters() on the results first.",
    },
    "prep": {
        "verbose log_changes": "Print the prepared recipe to see its steps.",
        "fresh": "Every step is always estimated again.",
    },
    "recipe": {"vars roles": "Give a formula, or call update_role()."},
    "fit": {
        "control verbose": "A fit always raises its errors.",
        "x y": "Use fit_xy().",
        "epochs batch_size validation_split callbacks": "Give settings to mlp() or set_engine().",
    },
    "select_best show_best": {"maximize": "Each metric knows its own direction."},
    "tune_bayes": {"objective": "For another way to choose, give tune_optuna() a sampler."},
    "step_tokenize": {"engine training_options": "For another tokenizer, give `custom_token`."},
    "step_umap": {"options": "Its settings are arguments of the step."},
    "step_orderNorm": {"transform_options": "The transformation has no settings."},
    "step_normalize step_center step_scale": {"na_rm": "Missing values are always left out."},
    "recipe prep": {"strings_as_factors": "Text becomes levels, which text steps still read."},
    "add_recipe add_formula add_variables": {"blueprint": "Each engine gets its own encoding."},
    "add_model": {"formula": "Choose the terms with add_formula() or with recipe steps."},
    "augment": {"type type_predict": "It adds both the classes and their probabilities."},
    "step_dummy": {"naming": "The columns are named <column>_<level>."},
    "vi vip": {"pred_wrapper": "The metric decides what is predicted."},
    "int_conformal_quantile": {"ntree nodesize": "Write `trees` and `min_n`, as in rand_forest()."},
    "discrim_linear discrim_quad": {
        "regularization_method": "Use discrim_regularized(), or naive_Bayes() for 'diagonal'."
    },
    "Cubist": {"sample seed": "The library would draw the sample by the clock. Use bagging()."},
    "glmnet": {"thresh family": "The fit does not need it."},
    "ranger": {"probability keep_inbag keep.inbag": "The fit does not need it."},
    "earth": {
        "keepxy trace": "The fit does not need it.",
        "glm": "A classifier is always a logistic regression, and numbers use least squares.",
    },
    "rpart": {"model": "The fit does not need it."},
}


def refuse_arguments(owner: str, given: Iterable[str]) -> None:
    """Raise if a function or an engine was given an argument that only R's version needs."""
    tables = (table for owners, table in LEFT_OUT.items() if owner in owners.split())
    reasons = {n: why for table in tables for names, why in table.items() for n in names.split()}
    for name in given:
        if name in reasons:
            raise SpecError(f"Leave R's `{name}` out of {owner}. {reasons[name]}")


def refusing_r_arguments(function: F) -> F:
    """A decorator for the functions in `LEFT_OUT`, which explains R's arguments that they lack."""

    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        refuse_arguments(function.__name__, kwargs)
        return function(*args, **kwargs)

    return cast(F, checked)


def nearest_engine(name: object, engines: Collection[str]) -> str:
    """Sentences on which of a model's engines to use for one that only R has, or else nothing."""
    for names, (nearest, advice) in ABSENT_ENGINES.items():
        if isinstance(name, str) and name in names.split() and engines:
            choice = next(each for each in (*nearest.split(), *engines) if each in engines)
            return f" The nearest is set_engine({choice!r}). {advice}".rstrip()
    return ""


def refuse(name: str) -> None:
    """Raise if the name is one of R's that has an alternative here."""
    if name in RETIRED:
        raise AbsentNameError(f"R has retired {name}(). Use {RETIRED[name]}().", name=None)
    for names, advice in MISSING.items():
        if name in names.split():
            # Without name=None, Python would append its own guess at a spelling.
            raise AbsentNameError(f"tidyboost has no {name}(). {advice}", name=None)


def suggest_alternative(self: object, name: str) -> Any:
    """A class's `__getattr__`. Bind it unless `TYPE_CHECKING`, or checkers would pass any typo."""
    if not name.startswith("_"):
        refuse(name)
    return object.__getattribute__(self, name)
