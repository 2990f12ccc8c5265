"""One exact tree grower, under the gbm, ranger, randomForest and rpart engines.

In reading order:

| File | Job |
|---|---|
| `table` | Code each column by rank, once |
| `nodes`, `workspace` | The layout of a tree, its hyperparameters, and the buffers that it uses |
| `rng` | Random numbers that depend only on a node's place |
| `histograms`, `instructions` | Sum a node's rows by rank |
| `splits` | Find a node's best split from those sums |
| `growth` | Grow one tree |
| `traversal` | Send rows down trees |
| `surrogates`, `surrogate_search` | Follow and find the splits that stand in for a missing value |
| `trees` | Grown trees, as checked arrays |
| `parallel`, `forest` | Grow trees on threads, and average them |
| `cart`, `pruning` | Grow and prune one tree as rpart does |
| `rounds`, `boosting` | Grow trees in turn, each on the gradient of a loss |
| `compilation` | Estimate the wait for a first fit |

Every split minimises weighted squared error. On class indicators, that is Gini impurity.
Kernels check no index, so only classes that validate their arrays hand them any.
"""
