"""Draw a classification tree, a regression tree and a forest. Argument: the forest's trees."""

import sys
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_iris, make_moons

import tidyboost as tb

trees = int(sys.argv[1]) if len(sys.argv) > 1 else 500

flowers = load_iris()
iris = pd.DataFrame(flowers.data[:, 2:], columns=["petal_length", "petal_width"])
iris["species"] = flowers.target_names[flowers.target]
classifier = tb.decision_tree("classification", tree_depth=2).fit("species ~ .", iris)
print("A petal of 4 by 1 cm:")
print(classifier.predict({"petal_length": 4, "petal_width": 1}, type="prob").round(3))

regressor = tb.decision_tree("regression", tree_depth=3).fit("Y ~ X", tb.datasets.sine())

x, y = make_moons(600, noise=0.25, random_state=0)
moons = pd.DataFrame(x, columns=["across", "up"]).assign(moon=y)
forest = (
    tb.rand_forest("classification", trees=trees)
    .set_engine("ranger", max_depth=5, importance="permutation")
    .fit("moon ~ .", moons)
)
print("\nThe forest, out of bag:", forest.oob_metrics(), sep="\n")
print("\nIts permutation importance:", forest.vi(), sep="\n")

Path("plots").mkdir(exist_ok=True)
classifier.plot_tree().save("plots/iris_tree.png", verbose=False)
classifier.plot_decision_regions(iris).save("plots/iris_regions.png", verbose=False)
regressor.plot_tree().save("plots/sine_tree.png", verbose=False)
forest.plot_decision_regions(moons).save("plots/moons_regions.png", verbose=False)
