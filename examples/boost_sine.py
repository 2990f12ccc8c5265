"""L2 boosting with stumps: too few, too many, and the right number. Argument: the most stumps."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import plotnine as p9

import tidyboost as tb

most = int(sys.argv[1]) if len(sys.argv) > 1 else 500_000
counts = [1, min(1000, most // 2), most]

sine = tb.datasets.sine()
tb.set_seed(1234)
stumps = tb.boost_tree("regression", engine="gbm", trees=most, tree_depth=1, learn_rate=0.1)

line = pd.DataFrame({"X": np.linspace(-2 * np.pi, 2 * np.pi, 600)})
fits = stumps.fit("Y ~ X", sine).multi_predict(line, trees=counts).join(line)
for count, fit in fits.groupby("trees"):
    miss = tb.rmse_vec(np.sin(fit["X"]), fit[".pred"])
    print(f"{count:>7,} stumps: {miss:.3f} from the true curve")

wf = tb.workflow("Y ~ X", stumps.set_args(trees=min(most, 3000)))
held_out = wf.tune_iterations(tb.initial_split(sine), metrics=tb.rmse)
best = held_out.show_best("rmse", n=1)
print(f"Chosen by hold-out: {best['trees'].item()} stumps, with RMSE {best['mean'].item():.3f}")

Path("plots").mkdir(exist_ok=True)
(
    p9.ggplot(fits.rename(columns={".pred": "Y", "trees": "stumps"}), p9.aes("X", "Y"))
    + p9.geom_point(data=sine, color="grey", size=0.8)
    + p9.geom_line(color="#0072B2")
    + p9.facet_wrap("stumps", ncol=1, labeller="label_both")
    + p9.theme_bw()
).save("plots/sine_stumps.png", width=6.5, height=6.5, verbose=False)
held_out.autoplot().save("plots/sine_hold_out.png", verbose=False)
