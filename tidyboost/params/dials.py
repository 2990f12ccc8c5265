"""The default range of each tuning parameter, under its name in R's dials package.

As in R, a range is in the units of `trans`: `learn_rate((-3, -1))` runs from 0.001 to 0.1, and so
does `learn_rate((0.001, 0.1), trans=None)`, but on a linear scale.
"""

from collections.abc import Callable, Iterable
from inspect import cleandoc
from typing import TypeVar

from tidyboost.docstrings import shared_args
from tidyboost.params.ranges import Ends, Qualitative, Quantitative, Trans, listed, ranged

Dial = TypeVar("Dial", bound=Callable[[], Quantitative | Qualitative])

_KERNELS = (
    *("rectangular", "triangular", "epanechnikov", "biweight", "triweight"),
    *("cos", "inv", "gaussian", "rank"),
)
_DISTRIBUTIONS = ("weibull", "exponential", "gaussian", "logistic", "lognormal", "loglogistic")
_PRUNING = ("backward", "none", "exhaustive", "forward", "seqrep", "cv")
_SCHEMES = ("raw count", "binary", "term frequency", "log normalization", "double normalization")


def _documented(dial: Dial) -> Dial:
    """Complete a function's docstring from its defaults, so that the two cannot disagree."""
    default = dial()
    units = f"log{default.log_base}" if default.log_base else "natural"
    args = {
        "range": f"The minimum and maximum, in the units of `trans`.\n"
        f"Default: {{default}} in {units} units, which is {default.describe()}.",
        "trans": 'The scale of `range`, on which values are spread: "log10", "log2", or None\n'
        "for natural units on a linear scale. Default: {default}.",
        "values": "The values to try. Default: {default}.",
    }
    dial.__doc__ = (
        f"{cleandoc(dial.__doc__ or '')}\n\n"
        "Returns:\n    A `Parameter`, for a grid function, `parameters` or `update`.\n\n"
        f"Examples:\n    >>> tb.{dial.__name__}()\n    {default!r}"
    )
    return shared_args(args)(dial)


@_documented
def trees(range: Ends = (1, 2000), trans: Trans = None) -> Quantitative:
    """Parameter for the number of trees in an ensemble.

    Used by `boost_tree` and `rand_forest`, and with a range of 5 to 25 by `step_impute_bag`.
    """
    return ranged("trees", "# Trees", range, trans, whole=True, minimum=1)


@_documented
def tree_depth(range: Ends = (1, 15), trans: Trans = None) -> Quantitative:
    """Parameter for the maximum depth of a tree.

    Used by `boost_tree`, `decision_tree` and `bag_tree`, and for ranger's `max_depth`.
    """
    return ranged("tree_depth", "Tree Depth", range, trans, whole=True)


@_documented
def min_n(range: Ends = (2, 40), trans: Trans = None) -> Quantitative:
    """Parameter for the minimum size of a tree's nodes.

    Used by `boost_tree`, `rand_forest`, `decision_tree` and `bag_tree`. Each says whether the size
    is that of a leaf or of a node that may be split.
    """
    return ranged("min_n", "Minimal Node Size", range, trans, whole=True)


@_documented
def mtry(range: Ends = (1, None), trans: Trans = None) -> Quantitative:
    """Parameter for the number of predictors sampled at each split.

    Used by `rand_forest` and `boost_tree`.
    """
    label = "# Randomly Selected Predictors"
    return ranged("mtry", label, range, trans, whole=True, of_columns=True, minimum=1)


@_documented
def mtry_prop(range: Ends = (0.1, 1), trans: Trans = None) -> Quantitative:
    """Parameter for the proportion of predictors sampled at each split.

    Used for the `mtry` of `boost_tree` when the engine is given `counts=False`.
    """
    return ranged("mtry_prop", "Proportion Randomly Selected Predictors", range, trans, maximum=1)


@_documented
def learn_rate(range: Ends = (-10, -1), trans: Trans = "log10") -> Quantitative:
    """Parameter for the learning rate (shrinkage) of boosting.

    Used by `boost_tree`, whose engines have their own defaults: 0.01 to 1 for AdaBoost, and
    (-3, -0.5), which is 0.001 to 0.316, for the others.
    """
    return ranged("learn_rate", "Learning Rate", range, trans, maximum=1)


@_documented
def loss_reduction(range: Ends = (-10, 1.5), trans: Trans = "log10") -> Quantitative:
    """Parameter for the minimum loss reduction needed to split a node.

    Used by `boost_tree`. XGBoost calls it `gamma`.
    """
    return ranged("loss_reduction", "Minimum Loss Reduction", range, trans)


@_documented
def sample_prop(range: Ends = (0.1, 1), trans: Trans = None) -> Quantitative:
    """Parameter for the proportion of rows sampled for each tree.

    Used for the `sample_size` of `boost_tree`, where the engines narrow it to 0.5 to 1, and for
    ranger's `sample_fraction`. Its column in a grid is `sample_size`.
    """
    return ranged("sample_size", "Proportion Observations Sampled", range, trans, maximum=1)


@_documented
def stop_iter(range: Ends = (3, 20), trans: Trans = None) -> Quantitative:
    """Parameter for the number of iterations without improvement before early stopping.

    Used by `boost_tree`.
    """
    return ranged("stop_iter", "# Iterations Before Stopping", range, trans, whole=True, minimum=1)


@_documented
def cost_complexity(range: Ends = (-10, -1), trans: Trans = "log10") -> Quantitative:
    """Parameter for the cost-complexity penalty (`cp`) by which a tree is pruned.

    Used by `decision_tree` and `bag_tree`.
    """
    return ranged("cost_complexity", "Cost-Complexity Parameter", range, trans, maximum=1)


@_documented
def num_leaves(range: Ends = (5, 100), trans: Trans = None) -> Quantitative:
    """Parameter for the maximum number of leaves of a boosted tree.

    Used by `boost_tree`, for LightGBM's `num_leaves` and CatBoost's `max_leaves`.
    """
    return ranged("num_leaves", "Number of Leaves", range, trans, whole=True, minimum=2)


@_documented
def max_nodes(range: Ends = (100, 10000), trans: Trans = None) -> Quantitative:
    """Parameter for the maximum number of leaves of a tree in a forest.

    No built-in model or step uses it by default. It suits scikit-learn's `max_leaf_nodes`.
    """
    label = "Maximum Number of Terminal Nodes"
    return ranged("max_nodes", label, range, trans, whole=True, minimum=1)


@_documented
def num_random_splits(range: Ends = (1, 15), trans: Trans = None) -> Quantitative:
    """Parameter for the number of random cut points tried for each predictor.

    Used by `rand_forest` with ranger's `splitrule="extratrees"`.
    """
    label = "Number of Random Splits"
    return ranged("num_random_splits", label, range, trans, whole=True, minimum=1)


@_documented
def penalty_L1(range: Ends = (-10, 1), trans: Trans = "log10") -> Quantitative:
    """Parameter for the L1 penalty on the leaf values of boosted trees.

    Used by `boost_tree`, for XGBoost's `alpha` and LightGBM's `lambda_l1`.
    """
    return ranged("penalty_L1", "Amount of L1 Regularization", range, trans)


@_documented
def penalty_L2(range: Ends = (-10, 1), trans: Trans = "log10") -> Quantitative:
    """Parameter for the L2 penalty on the leaf values of boosted trees.

    Used by `boost_tree`, for XGBoost's `lambda` and LightGBM's `lambda_l2`.
    """
    return ranged("penalty_L2", "Amount of L2 Regularization", range, trans)


@_documented
def scale_pos_weight(range: Ends = (0.8, 1.2), trans: Trans = None) -> Quantitative:
    """Parameter for the weight of the event class, relative to the other class.

    Used by `boost_tree`, for the argument of this name in XGBoost, LightGBM and CatBoost.
    """
    return ranged("scale_pos_weight", "Balance of Events and Non-Events", range, trans)


@_documented
def class_weights(range: Ends = (1, 10), trans: Trans = None) -> Quantitative:
    """Parameter for the weight of the minority class.

    No built-in model or step uses it by default.
    """
    return ranged("class_weights", "Minority Class Weight", range, trans)


@_documented
def validation_set_prop(range: Ends = (0.05, 0.7), trans: Trans = None) -> Quantitative:
    """Parameter for the proportion of training rows held out for early stopping.

    Used by `boost_tree`, for the engine argument `validation`.
    """
    label = "Proportion of data for validation"
    return ranged("validation_set_prop", label, range, trans, maximum=1)


@_documented
def penalty(range: Ends = (-10, 0), trans: Trans = "log10") -> Quantitative:
    """Parameter for the amount of regularization.

    Used by `linear_reg`, `logistic_reg` and `multinom_reg`. glmnet calls it `lambda`.
    """
    return ranged("penalty", "Amount of Regularization", range, trans)


@_documented
def mixture(range: Ends = (0, 1), trans: Trans = None) -> Quantitative:
    """Parameter for the proportion of lasso (L1) penalty in an elastic net.

    Used by `linear_reg`, `logistic_reg` and `multinom_reg`, where the glmnet engine narrows it to
    0.05 to 1. 0 is ridge regression, and 1 is the lasso.
    """
    return ranged("mixture", "Proportion of Lasso Penalty", range, trans, maximum=1)


@_documented
def neighbors(range: Ends = (1, 10), trans: Trans = None) -> Quantitative:
    """Parameter for the number of nearest neighbors.

    Used by `step_impute_knn` and `step_smote`, and with a range of 1 to 15 by `nearest_neighbor`
    and of 0 to 9 by `cubist_rules`.
    """
    return ranged("neighbors", "# Nearest Neighbors", range, trans, whole=True)


@_documented
def dist_power(range: Ends = (1, 2), trans: Trans = None) -> Quantitative:
    """Parameter for the order of the Minkowski distance: 1 is Manhattan, 2 is Euclidean.

    Used by `nearest_neighbor`, with a range of 0.1 to 2.
    """
    return ranged("dist_power", "Minkowski Distance Order", range, trans)


@_documented
def frac_common_cov(range: Ends = (0, 1), trans: Trans = None) -> Quantitative:
    """Parameter for how far each class's covariance matrix is moved to the pooled one.

    Used by `discrim_regularized`.
    """
    label = "Fraction of the Common Covariance Matrix"
    return ranged("frac_common_cov", label, range, trans, maximum=1)


@_documented
def frac_identity(range: Ends = (0, 1), trans: Trans = None) -> Quantitative:
    """Parameter for how far a covariance matrix is moved to a multiple of the identity matrix.

    Used by `discrim_regularized`.
    """
    return ranged("frac_identity", "Fraction of the Identity Matrix", range, trans, maximum=1)


@_documented
def smoothness(range: Ends = (0.5, 1.5), trans: Trans = None) -> Quantitative:
    """Parameter for the multiplier of a kernel density's bandwidth.

    Used by `naive_Bayes`.
    """
    return ranged("smoothness", "Kernel Smoothness", range, trans)


@_documented
def Laplace(range: Ends = (0, 3), trans: Trans = None) -> Quantitative:
    """Parameter for what is added to the count of each level in each class.

    Used by `naive_Bayes`.
    """
    return ranged("Laplace", "Laplace Correction", range, trans)


@_documented
def committees(range: Ends = (1, 100), trans: Trans = None) -> Quantitative:
    """Parameter for the number of sets of rules in a Cubist model.

    Used by `cubist_rules`.
    """
    return ranged("committees", "# Committees", range, trans, whole=True, minimum=1, maximum=100)


@_documented
def max_rules(range: Ends = (1, 100), trans: Trans = None) -> Quantitative:
    """Parameter for the maximum number of rules in a set.

    Used by `cubist_rules`, with a range of 1 to 500.
    """
    return ranged("max_rules", "Maximum Number of Rules", range, trans, whole=True, minimum=1)


@_documented
def extrapolation(range: Ends = (1, 110), trans: Trans = None) -> Quantitative:
    """Parameter for how far a rule may predict beyond its outcomes, as a percentage of their range.

    Used by `cubist_rules`, for the engine argument of this name.
    """
    return ranged("extrapolation", "Percent Allowable Extrapolation", range, trans)


@_documented
def unbiased_rules(values: Iterable[bool] = (True, False)) -> Qualitative:
    """Parameter for whether a rule's mean error must be zero.

    Used by `cubist_rules`, for the engine argument `unbiased`.
    """
    return listed("unbiased_rules", "Use Unbiased Rules?", values)


@_documented
def cost(range: Ends = (-10, 5), trans: Trans = "log2") -> Quantitative:
    """Parameter for the cost (`C`) of a row on the wrong side of an SVM's margin.

    Used by `svm_rbf`, `svm_poly` and `svm_linear`.
    """
    return ranged("cost", "Cost", range, trans)


@_documented
def rbf_sigma(range: Ends = (-10, 0), trans: Trans = "log10") -> Quantitative:
    """Parameter for the inverse width of a radial basis function kernel.

    Used by `svm_rbf`. scikit-learn calls it `gamma`.
    """
    return ranged("rbf_sigma", "Radial Basis Function sigma", range, trans)


@_documented
def svm_margin(range: Ends = (0, 0.2), trans: Trans = None) -> Quantitative:
    """Parameter for the size of the errors that SVM regression ignores (`epsilon`).

    Used for the `margin` of `svm_rbf`, `svm_poly` and `svm_linear`. Its column in a grid is
    `margin`.
    """
    return ranged("margin", "Insensitivity Margin", range, trans)


@_documented
def scale_factor(range: Ends = (-10, -1), trans: Trans = "log10") -> Quantitative:
    """Parameter for the scale of the inner product in a polynomial kernel.

    Used by `svm_poly`.
    """
    return ranged("scale_factor", "Scale Factor", range, trans)


@_documented
def kernel_offset(range: Ends = (0, 2), trans: Trans = None) -> Quantitative:
    """Parameter for the constant term of a polynomial kernel.

    Used by `svm_poly`, for the engine argument `offset`.
    """
    return ranged("kernel_offset", "Offset", range, trans)


@_documented
def degree(range: Ends = (1, 3), trans: Trans = None) -> Quantitative:
    """Parameter for a polynomial degree that may be fractional.

    No built-in model or step uses it by default: see `degree_int`.
    """
    return ranged("degree", "Polynomial Degree", range, trans)


@_documented
def degree_int(range: Ends = (1, 3), trans: Trans = None) -> Quantitative:
    """Parameter for a polynomial degree that is a whole number.

    Used for the `degree` of `svm_poly` and `step_poly`, and with a range of 1 to 2 of `step_bs`.
    """
    return ranged("degree_int", "Polynomial Degree", range, trans, whole=True)


@_documented
def prod_degree(range: Ends = (1, 2), trans: Trans = None) -> Quantitative:
    """Parameter for the number of variables in an interaction.

    Used by `mars`, `bag_mars` and `discrim_flexible`.
    """
    return ranged("prod_degree", "Degree of Interaction", range, trans, whole=True, minimum=1)


@_documented
def spline_degree(range: Ends = (1, 10), trans: Trans = None) -> Quantitative:
    """Parameter for the degrees of freedom of a spline.

    Used for the `deg_free` of `step_bs` and `step_ns`, with a range of 1 to 15, and of
    `step_spline_natural`, with 2 to 15.
    """
    return ranged("spline_degree", "Spline Degrees of Freedom", range, trans, whole=True)


@_documented
def deg_free(range: Ends = (1, 5), trans: Trans = None) -> Quantitative:
    """Parameter for the degrees of freedom of a basis expansion.

    It suits the `deg_free` of the spline steps, whose own default is `spline_degree`.
    """
    return ranged("deg_free", "Degrees of Freedom", range, trans, whole=True, minimum=1)


@_documented
def hidden_units(range: Ends = (1, 10), trans: Trans = None) -> Quantitative:
    """Parameter for the number of units in a neural network's hidden layer.

    Used by `mlp` and `bag_mlp`.
    """
    return ranged("hidden_units", "# Hidden Units", range, trans, whole=True, minimum=1)


@_documented
def epochs(range: Ends = (10, 1000), trans: Trans = None) -> Quantitative:
    """Parameter for the number of passes over the training data.

    Used by `mlp` and `bag_mlp`.
    """
    return ranged("epochs", "# Epochs", range, trans, whole=True, minimum=1)


@_documented
def threshold(range: Ends = (0, 1), trans: Trans = None) -> Quantitative:
    """Parameter for a threshold on a proportion, a correlation or a probability.

    Used by `step_corr`, `step_pca` and `adjust_probability_threshold`, and with a range of 0 to 0.1
    by `step_other`.
    """
    return ranged("threshold", "Threshold", range, trans)


@_documented
def num_comp(range: Ends = (1, None), trans: Trans = None) -> Quantitative:
    """Parameter for the number of components.

    Used by `step_pca`, `step_pls` and `step_ica`, with a range of 1 to 4, and by `step_umap`, with
    1 to 10.
    """
    return ranged("num_comp", "# Components", range, trans, whole=True, of_columns=True)


@_documented
def num_terms(range: Ends = (1, None), trans: Trans = None) -> Quantitative:
    """Parameter for the number of terms that a model keeps.

    Used by `discrim_flexible`, and with a range of 2 to 5 by `mars` and `bag_mars`.
    """
    label = "# Model Terms"
    return ranged("num_terms", label, range, trans, whole=True, of_columns=True, minimum=1)


@_documented
def max_num_terms(range: Ends = (20, 200), trans: Trans = None) -> Quantitative:
    """Parameter for the number of terms that MARS makes before it prunes them.

    Used for the earth engine's `nk`.
    """
    return ranged("max_num_terms", "Maximum Number of Terms", range, trans, whole=True, minimum=3)


@_documented
def prune_method(values: Iterable[str] = _PRUNING) -> Qualitative:
    """Parameter for the way in which MARS chooses among its terms.

    Used by `mars`, `bag_mars` and `discrim_flexible`.
    """
    return listed("prune_method", "Pruning Method", values)


@_documented
def predictor_prop(range: Ends = (0, 1), trans: Trans = None) -> Quantitative:
    """Parameter for the proportion of the columns that each sparse component may add.

    Used by `step_pls`.
    """
    return ranged("predictor_prop", "Proportion of Predictors", range, trans, maximum=1)


@_documented
def top_p(range: Ends = (1, 4), trans: Trans = None) -> Quantitative:
    """Parameter for the number of columns that feature selection keeps.

    Used by `step_select_vip`.
    """
    label = "# Selected Predictors"
    return ranged("top_p", label, range, trans, whole=True, of_columns=True, minimum=1)


@_documented
def min_dist(range: Ends = (-4, 0), trans: Trans = "log10") -> Quantitative:
    """Parameter for how closely an embedding may pack its rows.

    Used by `step_umap`, with a range of 0.0001 to 0.2.
    """
    return ranged("min_dist", "Min Distance between Points", range, trans, maximum=1)


@_documented
def target_weight(range: Ends = (0, 1), trans: Trans = None) -> Quantitative:
    """Parameter for how much the outcome counts in a supervised embedding.

    Used by `step_umap`.
    """
    return ranged("target_weight", "Proportion Supervised", range, trans, maximum=1)


@_documented
def initial_umap(values: Iterable[str] = ("spectral", "pca", "random")) -> Qualitative:
    """Parameter for the layout from which an embedding starts.

    Used for the `initial` of `step_umap`.
    """
    return listed("initial_umap", "UMAP Initialization", values)


@_documented
def num_hash(range: Ends = (8, 12), trans: Trans = "log2") -> Quantitative:
    """Parameter for the number of columns made by feature hashing.

    Used for the `num_terms` of `step_dummy_hash` and `step_texthash`.
    """
    return ranged("num_hash", "# Hash Features", range, trans, whole=True, minimum=1)


@_documented
def num_breaks(range: Ends = (2, 10), trans: Trans = None) -> Quantitative:
    """Parameter for the number of bins.

    Used by `step_discretize`.
    """
    return ranged("num_breaks", "Number of Cut Points", range, trans, whole=True, minimum=1)


@_documented
def min_unique(range: Ends = (5, 15), trans: Trans = None) -> Quantitative:
    """Parameter for the number of distinct values that a column needs for each bin.

    Used by `step_discretize`.
    """
    return ranged("min_unique", "Unique Value Threshold", range, trans, whole=True)


@_documented
def freq_cut(range: Ends = (5, 25), trans: Trans = None) -> Quantitative:
    """Parameter for the frequency ratio above which a column may be nearly constant.

    Used by `step_nzv`. It is the count of the most common value over that of the next.
    """
    return ranged("freq_cut", "Frequency Distribution Ratio", range, trans)


@_documented
def unique_cut(range: Ends = (0, 100), trans: Trans = None) -> Quantitative:
    """Parameter for the percentage of distinct values below which a column is nearly constant.

    Used by `step_nzv`.
    """
    return ranged("unique_cut", "% Unique Values", range, trans, maximum=100)


@_documented
def trim_amount(range: Ends = (0, 0.5), trans: Trans = None) -> Quantitative:
    """Parameter for the proportion of values trimmed from each end before taking a mean.

    Used for the `trim` of `step_impute_mean`.
    """
    return ranged("trim_amount", "Amount of Trimming", range, trans, maximum=0.5)


@_documented
def over_ratio(range: Ends = (0.8, 1.2), trans: Trans = None) -> Quantitative:
    """Parameter for the size to which rare classes are raised, relative to the largest class.

    Used by `step_upsample` and `step_smote`.
    """
    return ranged("over_ratio", "Over-Sampling Ratio", range, trans)


@_documented
def under_ratio(range: Ends = (0.8, 1.2), trans: Trans = None) -> Quantitative:
    """Parameter for the size to which common classes are cut, relative to the smallest class.

    Used by `step_downsample`.
    """
    return ranged("under_ratio", "Under-Sampling Ratio", range, trans)


@_documented
def weight_func(values: Iterable[str] = _KERNELS) -> Qualitative:
    """Parameter for the kernel that weights neighbors by their distance.

    Used by `nearest_neighbor`.
    """
    return listed("weight_func", "Distance Weighting Function", values)


@_documented
def splitting_rule(values: Iterable[str] = ("gini", "variance", "extratrees")) -> Qualitative:
    """Parameter for the rule by which a random forest chooses splits.

    Used by `rand_forest`, for ranger's `splitrule`.
    """
    return listed("splitting_rule", "Splitting Rule", values)


@_documented
def surv_dist(values: Iterable[str] = _DISTRIBUTIONS) -> Qualitative:
    """Parameter for the distribution of the times in a parametric survival model.

    Used by `survival_reg`, for `dist`.
    """
    return listed("surv_dist", "Distribution", values)


@_documented
def signed_hash(values: Iterable[bool] = (True, False)) -> Qualitative:
    """Parameter for whether feature hashing gives signed values.

    Used for the `signed` of `step_dummy_hash` and `step_texthash`.
    """
    return listed("signed_hash", "Signed Hash Value", values)


@_documented
def cal_method_class(values: Iterable[str] = ("logistic", "isotonic", "none")) -> Qualitative:
    """Parameter for the method of calibrating class probabilities.

    These are the values that a tuned `method` of `adjust_probability_calibration` takes.
    """
    return listed("cal_method_class", "Calibration Method", values)


@_documented
def cal_method_reg(values: Iterable[str] = ("linear", "isotonic", "none")) -> Qualitative:
    """Parameter for the method of calibrating numeric predictions.

    These are the values that a tuned `method` of `adjust_numeric_calibration` takes.
    """
    return listed("cal_method_reg", "Calibration Method", values)


@_documented
def dropout(range: Ends = (0, 1), trans: Trans = None) -> Quantitative:
    """Parameter for the proportion of a neural network's units that each training step leaves out.

    Used by `mlp`, with a range of 0 to 0.5.
    """
    return ranged("dropout", "Dropout Rate", range, trans, maximum=1)


@_documented
def activation(values: Iterable[str] = ("relu", "tanh", "sigmoid")) -> Qualitative:
    """Parameter for the activation function of a neural network's hidden units.

    Used by `mlp`.
    """
    return listed("activation", "Activation Function", values)


@_documented
def max_tokens(range: Ends = (0, 1000), trans: Trans = None) -> Quantitative:
    """Parameter for the number of most frequent tokens that are kept.

    Used by `step_tokenfilter`, with a range of 10 to 1,000.
    """
    return ranged("max_tokens", "# Retained Tokens", range, trans, whole=True)


@_documented
def min_times(range: Ends = (0, 1000), trans: Trans = None) -> Quantitative:
    """Parameter for the number of times that a token must occur to be kept.

    Used by `step_tokenfilter`, with a range of 0 to 20.
    """
    return ranged("min_times", "Minimum Token Frequency", range, trans, whole=True)


@_documented
def max_times(range: Ends = (1, 100_000), trans: Trans = None) -> Quantitative:
    """Parameter for the number of times that a token may occur and still be kept.

    Used by `step_tokenfilter`.
    """
    return ranged("max_times", "Maximum Token Frequency", range, trans, whole=True)


@_documented
def num_tokens(range: Ends = (1, 3), trans: Trans = None) -> Quantitative:
    """Parameter for the number of tokens in an n-gram.

    Used by `step_ngram`.
    """
    return ranged("num_tokens", "Number of Tokens", range, trans, whole=True, minimum=1)


@_documented
def token(values: Iterable[str] = ("words", "characters", "character_shingles")) -> Qualitative:
    """Parameter for the unit into which text is split.

    Used by `step_tokenize`.
    """
    return listed("token", "Token Unit", values)


@_documented
def weight_scheme(values: Iterable[str] = _SCHEMES) -> Qualitative:
    """Parameter for the way in which a token's count becomes its term frequency.

    Used by `step_tf`.
    """
    return listed("weight_scheme", "Term Frequency Weight Method", values)
