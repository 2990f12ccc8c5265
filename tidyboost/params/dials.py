"""The dials functions: the usual range of each parameter, under R's name for it.

As in R, a range is in the units of `trans`: `learn_rate((-3, -1))` runs from 0.001 to 0.1, and so
does `learn_rate((0.001, 0.1), trans=None)`, but on a linear scale.
"""

from collections.abc import Iterable

from tidyboost.params.ranges import Ends, Qualitative, Quantitative, Trans, listed, ranged


def trees(range: Ends = (1, 2000), trans: Trans = None) -> Quantitative:
    """The number of trees."""
    return ranged("trees", "# Trees", range, trans, whole=True, minimum=1)


def tree_depth(range: Ends = (1, 15), trans: Trans = None) -> Quantitative:
    """The greatest depth of a tree."""
    return ranged("tree_depth", "Tree Depth", range, trans, whole=True)


def min_n(range: Ends = (2, 40), trans: Trans = None) -> Quantitative:
    """The least size of a node that may be split."""
    return ranged("min_n", "Minimal Node Size", range, trans, whole=True)


def mtry(range: Ends = (1, None), trans: Trans = None) -> Quantitative:
    """The number of predictors tried at a split. `None` stands for all of them."""
    return ranged(
        "mtry",
        "# Randomly Selected Predictors",
        range,
        trans,
        whole=True,
        of_columns=True,
        minimum=1,
    )


def mtry_prop(range: Ends = (0.1, 1), trans: Trans = None) -> Quantitative:
    """The share of predictors tried at a split."""
    return ranged("mtry_prop", "Proportion Randomly Selected Predictors", range, trans, maximum=1)


def learn_rate(range: Ends = (-10, -1), trans: Trans = "log10") -> Quantitative:
    """The weight of each boosting round. The range is in log10 units."""
    return ranged("learn_rate", "Learning Rate", range, trans, maximum=1)


def loss_reduction(range: Ends = (-10, 1.5), trans: Trans = "log10") -> Quantitative:
    """The least gain for which a node is split. The range is in log10 units."""
    return ranged("loss_reduction", "Minimum Loss Reduction", range, trans)


def sample_prop(range: Ends = (0.1, 1), trans: Trans = None) -> Quantitative:
    """The share of rows sampled, called `sample_size` in a grid."""
    return ranged("sample_size", "Proportion Observations Sampled", range, trans, maximum=1)


def stop_iter(range: Ends = (3, 20), trans: Trans = None) -> Quantitative:
    """The rounds without improvement after which boosting stops."""
    return ranged("stop_iter", "# Iterations Before Stopping", range, trans, whole=True, minimum=1)


def cost_complexity(range: Ends = (-10, -1), trans: Trans = "log10") -> Quantitative:
    """The pruning penalty of a tree. The range is in log10 units."""
    return ranged("cost_complexity", "Cost-Complexity Parameter", range, trans, maximum=1)


def num_leaves(range: Ends = (5, 100), trans: Trans = None) -> Quantitative:
    """The greatest number of leaves of a tree."""
    return ranged("num_leaves", "Number of Leaves", range, trans, whole=True, minimum=2)


def max_nodes(range: Ends = (100, 10000), trans: Trans = None) -> Quantitative:
    """The greatest number of leaves of a forest's tree."""
    return ranged(
        "max_nodes", "Maximum Number of Terminal Nodes", range, trans, whole=True, minimum=1
    )


def num_random_splits(range: Ends = (1, 15), trans: Trans = None) -> Quantitative:
    """The cut points that an extremely randomised tree tries for each predictor."""
    return ranged(
        "num_random_splits", "Number of Random Splits", range, trans, whole=True, minimum=1
    )


def penalty_L1(range: Ends = (-10, 1), trans: Trans = "log10") -> Quantitative:
    """A booster's L1 penalty on leaf values. The range is in log10 units."""
    return ranged("penalty_L1", "Amount of L1 Regularization", range, trans)


def penalty_L2(range: Ends = (-10, 1), trans: Trans = "log10") -> Quantitative:
    """A booster's L2 penalty on leaf values. The range is in log10 units."""
    return ranged("penalty_L2", "Amount of L2 Regularization", range, trans)


def scale_pos_weight(range: Ends = (0.8, 1.2), trans: Trans = None) -> Quantitative:
    """The weight of the event's rows."""
    return ranged("scale_pos_weight", "Balance of Events and Non-Events", range, trans)


def class_weights(range: Ends = (1, 10), trans: Trans = None) -> Quantitative:
    """The weight of the rarer class."""
    return ranged("class_weights", "Minority Class Weight", range, trans)


def validation_set_prop(range: Ends = (0.05, 0.7), trans: Trans = None) -> Quantitative:
    """The share of rows held out for early stopping."""
    return ranged(
        "validation_set_prop", "Proportion of data for validation", range, trans, maximum=1
    )


def penalty(range: Ends = (-10, 0), trans: Trans = "log10") -> Quantitative:
    """The amount of regularisation. The range is in log10 units."""
    return ranged("penalty", "Amount of Regularization", range, trans)


def mixture(range: Ends = (0, 1), trans: Trans = None) -> Quantitative:
    """The lasso's share of the penalty."""
    return ranged("mixture", "Proportion of Lasso Penalty", range, trans, maximum=1)


def neighbors(range: Ends = (1, 10), trans: Trans = None) -> Quantitative:
    """The number of nearest neighbours."""
    return ranged("neighbors", "# Nearest Neighbors", range, trans, whole=True, minimum=1)


def dist_power(range: Ends = (1, 2), trans: Trans = None) -> Quantitative:
    """The order of the Minkowski distance."""
    return ranged("dist_power", "Minkowski Distance Order", range, trans)


def cost(range: Ends = (-10, 5), trans: Trans = "log2") -> Quantitative:
    """The cost of a row on the wrong side of an SVM's margin. The range is in log2 units."""
    return ranged("cost", "Cost", range, trans)


def rbf_sigma(range: Ends = (-10, 0), trans: Trans = "log10") -> Quantitative:
    """The sigma of a radial kernel. The range is in log10 units."""
    return ranged("rbf_sigma", "Radial Basis Function sigma", range, trans)


def svm_margin(range: Ends = (0, 0.2), trans: Trans = None) -> Quantitative:
    """The error that SVM regression ignores, called `margin` in a grid."""
    return ranged("margin", "Insensitivity Margin", range, trans)


def scale_factor(range: Ends = (-10, -1), trans: Trans = "log10") -> Quantitative:
    """The scale of a polynomial kernel. The range is in log10 units."""
    return ranged("scale_factor", "Scale Factor", range, trans)


def kernel_offset(range: Ends = (0, 2), trans: Trans = None) -> Quantitative:
    """The offset of a polynomial kernel."""
    return ranged("kernel_offset", "Offset", range, trans)


def degree(range: Ends = (1, 3), trans: Trans = None) -> Quantitative:
    """The degree of a polynomial, whole or not."""
    return ranged("degree", "Polynomial Degree", range, trans)


def degree_int(range: Ends = (1, 3), trans: Trans = None) -> Quantitative:
    """The whole degree of a polynomial."""
    return ranged("degree_int", "Polynomial Degree", range, trans, whole=True)


def prod_degree(range: Ends = (1, 2), trans: Trans = None) -> Quantitative:
    """The number of terms in a product."""
    return ranged("prod_degree", "Degree of Interaction", range, trans, whole=True, minimum=1)


def spline_degree(range: Ends = (1, 10), trans: Trans = None) -> Quantitative:
    """The degrees of freedom of a spline."""
    return ranged("spline_degree", "Spline Degrees of Freedom", range, trans, whole=True)


def deg_free(range: Ends = (1, 5), trans: Trans = None) -> Quantitative:
    """The degrees of freedom of a step's basis."""
    return ranged("deg_free", "Degrees of Freedom", range, trans, whole=True, minimum=1)


def hidden_units(range: Ends = (1, 10), trans: Trans = None) -> Quantitative:
    """The size of a network's hidden layer."""
    return ranged("hidden_units", "# Hidden Units", range, trans, whole=True, minimum=1)


def epochs(range: Ends = (10, 1000), trans: Trans = None) -> Quantitative:
    """The number of passes over the training rows."""
    return ranged("epochs", "# Epochs", range, trans, whole=True, minimum=1)


def threshold(range: Ends = (0, 1), trans: Trans = None) -> Quantitative:
    """The threshold of a step, or on the event's probability."""
    return ranged("threshold", "Threshold", range, trans)


def num_comp(range: Ends = (1, None), trans: Trans = None) -> Quantitative:
    """The number of components. `None` stands for the number of predictors."""
    return ranged("num_comp", "# Components", range, trans, whole=True, of_columns=True)


def num_terms(range: Ends = (1, None), trans: Trans = None) -> Quantitative:
    """The number of terms. `None` stands for the number of predictors."""
    return ranged(
        "num_terms", "# Model Terms", range, trans, whole=True, of_columns=True, minimum=1
    )


def num_hash(range: Ends = (8, 12), trans: Trans = "log2") -> Quantitative:
    """The number of hashed columns. The range is in log2 units."""
    return ranged("num_hash", "# Hash Features", range, trans, whole=True, minimum=1)


def num_breaks(range: Ends = (2, 10), trans: Trans = None) -> Quantitative:
    """The number of bins."""
    return ranged("num_breaks", "Number of Cut Points", range, trans, whole=True, minimum=1)


def min_unique(range: Ends = (5, 15), trans: Trans = None) -> Quantitative:
    """The distinct values that a column needs for each bin."""
    return ranged("min_unique", "Unique Value Threshold", range, trans, whole=True)


def freq_cut(range: Ends = (5, 25), trans: Trans = None) -> Quantitative:
    """The ratio of the two commonest values' counts above which a column is near constant."""
    return ranged("freq_cut", "Frequency Distribution Ratio", range, trans)


def unique_cut(range: Ends = (0, 100), trans: Trans = None) -> Quantitative:
    """The percentage of distinct values below which a column may be near constant."""
    return ranged("unique_cut", "% Unique Values", range, trans, maximum=100)


def trim_amount(range: Ends = (0, 0.5), trans: Trans = None) -> Quantitative:
    """The share of values trimmed from each end before taking a mean."""
    return ranged("trim_amount", "Amount of Trimming", range, trans, maximum=0.5)


def over_ratio(range: Ends = (0.8, 1.2), trans: Trans = None) -> Quantitative:
    """The size to which rare classes are raised, relative to the commonest."""
    return ranged("over_ratio", "Over-Sampling Ratio", range, trans)


def under_ratio(range: Ends = (0.8, 1.2), trans: Trans = None) -> Quantitative:
    """The size to which common classes are cut, relative to the rarest."""
    return ranged("under_ratio", "Under-Sampling Ratio", range, trans)


def weight_func(
    values: Iterable[str] = (
        "rectangular",
        "triangular",
        "epanechnikov",
        "biweight",
        "triweight",
        "cos",
        "inv",
        "gaussian",
        "rank",
    ),
) -> Qualitative:
    """The kernels that weigh neighbours by their distance."""
    return listed("weight_func", "Distance Weighting Function", values)


def splitting_rule(values: Iterable[str] = ("gini", "variance", "extratrees")) -> Qualitative:
    """A forest's rules for choosing a split."""
    return listed("splitting_rule", "Splitting Rule", values)


def signed_hash(values: Iterable[bool] = (True, False)) -> Qualitative:
    """Whether hashed columns are signed."""
    return listed("signed_hash", "Signed Hash Value", values)


def cal_method_class(values: Iterable[str] = ("logistic", "isotonic", "none")) -> Qualitative:
    """The ways to calibrate probabilities."""
    return listed("cal_method_class", "Calibration Method", values)


def cal_method_reg(values: Iterable[str] = ("linear", "isotonic", "none")) -> Qualitative:
    """The ways to calibrate numeric predictions."""
    return listed("cal_method_reg", "Calibration Method", values)
