"""Claim frequency with exposure: a Poisson glm against a booster. Argument: the number of policies.

The policies are simulated, so each model can also be compared with the true rate.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import plotnine as p9

import tidyboost as tb

count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000


def true_rate(policies):
    """Claims a year. Young drivers claim more, above all in powerful cars, and so do the oldest."""
    young, old = np.exp((18 - policies["age"]) / 7), np.maximum(policies["age"] - 65, 0) / 30
    power, city = (policies["power"] - 90) / 100, policies["area"] == "city"
    return 0.1 * np.exp(1.3 * young + old + power * (0.3 + 1.5 * young) + 0.4 * city)


generator = np.random.default_rng(1)
policies = pd.DataFrame(
    {
        "age": generator.integers(18, 86, count),
        "power": generator.integers(40, 181, count),
        "area": generator.choice(["city", "rural", "town"], count),
        "years": generator.uniform(0.05, 1.5, count).clip(max=1),
    }
)
policies["claims"] = generator.poisson(true_rate(policies) * policies["years"])
claims, years = policies[["claims", "years"]].sum()
print(f"{count:,} simulated policies: {claims:,.0f} claims in {years:,.0f} years of cover\n")

tb.set_seed(1)
split = tb.initial_split(policies)
train, test = split.training(), split.testing()

# With the offset, each model learns claims a year, and predicts claims for a policy's own cover.
formula = "claims ~ age + power + area + offset(log(years))"
booster = tb.boost_tree("regression", trees=500, tree_depth=2, learn_rate=0.1, stop_iter=20)
models = {
    "one rate": tb.poisson_reg().fit("claims ~ 1 + offset(log(years))", train),
    "glm": tb.poisson_reg().fit(formula, train),
    "booster": booster.set_engine("xgboost", objective="count:poisson").fit(formula, train),
}
print("The glm's yearly rate, and how each term multiplies it:")
factors = models["glm"].tidy(exponentiate=True, conf_int=True)
print(factors[["term", "estimate", "conf.low", "conf.high"]].round(3).to_string(index=False))

expected = {name: model.predict(test)[".pred"] for name, model in models.items()}
expected["true rate"] = true_rate(test) * test["years"]
print(f"\nOn {len(test):,} other policies, which had {test['claims'].sum():,} claims:")
for name, predicted in expected.items():
    deviance = tb.tweedie_deviance_vec(test["claims"], predicted, power=1)
    print(f"{name:<10} Poisson deviance {deviance:.4f}, expected claims {predicted.sum():,.0f}")

# An exposure of one year turns a prediction into a yearly rate.
drivers = pd.DataFrame({"age": range(18, 86), "power": 120, "area": "town", "years": 1.0})
rates = {name: models[name].predict(drivers)[".pred"] for name in ("glm", "booster")}
curves = pd.DataFrame({"age": drivers["age"], **rates, "true rate": true_rate(drivers)})
Path("plots").mkdir(exist_ok=True)
(
    p9.ggplot(curves.melt("age"), p9.aes("age", "value", color="variable"))
    + p9.geom_line(size=1)
    + p9.scale_color_manual({"glm": "#D55E00", "booster": "#0072B2", "true rate": "grey"})
    + p9.labs(x="Driver's age", y="Claims a year", color="")
    + p9.theme_bw()
).save("plots/claims_by_age.png", width=6.5, height=4, verbose=False)
