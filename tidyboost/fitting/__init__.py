"""The path from a table to a trained engine, and from that engine to predictions.

`fit` calls `fitted.fit.fit_workflow`, which takes these steps. A search takes the first once, and
the others for each fold. An ensemble takes them for each member.

1. `validation` reads the table into a `Dataset`, and checks that the engine can learn from it.
2. `preprocessing` holds out any rows for calibration and early stopping, and fits the formula or
   recipe and the encoder on the rest. It gives a `DesignMatrix` to train on, and an
   `InputPipeline` (in `input_pipeline`) that treats new rows in the same way.
3. `training` calls the engine's `prepare` and `fit`, through `early_stopping` if there is a
   validation set, and then fits the tailor. It gives an `EngineFit`.

`state.FitState` holds the result, and `FittedModel` adds the public methods to it. `prediction`
and `augment` take new data through the reader, the input pipeline, the engine and the tailor.
"""
