"""One exact tree grower, under the gbm, ranger, randomForest and rpart engines.

In reading order:

| File | Job |
|---|---|
| `table` | Code each column by rank, once |
| `workspace` | The rules of growth, and the memory that it uses |
| `tallies` | Sum a node's rows by rank |
| `splits` | Find a node's best split from those sums |
| `growth` | Grow one tree |
| `routing` | Send rows down trees |
| `trees` | Grown trees, as checked arrays |
| `forest`, `boosting`, `pruning` | The three ways to make a model of them |

Every split minimises weighted squared error. On class indicators, that is Gini impurity.
Kernels check no index, so only `Table`, `Targets` and `Trees` hand them arrays.
"""
