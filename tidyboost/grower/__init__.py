"""One exact tree grower, under the gbm, ranger, randomForest and rpart engines.

In reading order:

| File | Job |
|---|---|
| `table` | Code each column by rank, once |
| `nodes`, `workspace` | The layout of a tree, the rules of growth, and the memory that it uses |
| `tallies` | Sum a node's rows by rank |
| `splits` | Find a node's best split from those sums |
| `growth` | Grow one tree |
| `routing` | Send rows down trees |
| `surrogates`, `surrogate_search` | Follow and find the splits that stand in for a missing value |
| `trees`, `outlining` | Grown trees, as checked arrays and as drawings |
| `planting`, `forest` | Trees on threads, averaged |
| `cart`, `pruning` | One tree alone, as rpart grows and prunes it |
| `rounds`, `boosting` | Trees in turn, each on the slope of a loss |
| `compiling`, `instructions`, `chance` | What kernels are made with |

Every split minimises weighted squared error. On class indicators, that is Gini impurity.
Kernels check no index, so only classes that validate their arrays hand them any.
"""
