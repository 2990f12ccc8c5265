"""Export a calibrated booster and its recipe to ONNX, and run it.

It needs the onnx extra. Argument: the number of trees.
"""

import sys

import numpy as np
import onnxruntime

import tidyboost as tb

trees = int(sys.argv[1]) if len(sys.argv) > 1 else 200

tb.set_seed(1)
split = tb.initial_split(tb.datasets.churn(), strata="churn")
train, test = split.training(), split.testing()
recipe = tb.recipe("churn ~ .", train).step_lencode_mixed("payment_method")
workflow = tb.workflow(recipe, tb.boost_tree("classification", trees=trees, learn_rate=0.1))
model = workflow.add_tailor(tb.tailor().adjust_probability_calibration()).fit(train)
model.to_onnx("churn.onnx", check_data=test)

# From here on, only onnxruntime is needed.
session = onnxruntime.InferenceSession("churn.onnx")
print("Inputs:", ", ".join(each.name for each in session.get_inputs()))
feed = {
    each.name: test[each.name].to_numpy(object if each.type == "tensor(string)" else float)
    for each in session.get_inputs()
}
classes, probabilities = session.run([".pred_class", ".pred_1"], feed)
print("The first customers:", classes[:5], probabilities[:5].round(3))

expected = model.predict(test, type="prob")[".pred_1"]
print(f"Largest difference: {np.abs(probabilities - expected).max():.10f}")
