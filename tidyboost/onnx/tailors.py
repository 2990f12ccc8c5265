"""Export a tailor's adjustments."""

import math

import numpy as np

from tidyboost.data.expressions import Expression
from tidyboost.data.outcome import Outcome
from tidyboost.onnx.columns import as_numbers
from tidyboost.onnx.expressions import evaluate
from tidyboost.onnx.graph import Tensor, hstack, op, refuse
from tidyboost.onnx.numeric import (
    affine,
    clip,
    exp,
    expm1,
    interp,
    log,
    log1p,
    missing_with,
    normalize,
    softmax,
    sort,
    where,
)
from tidyboost.onnx.predictions import Predicted
from tidyboost.tailors.calibrators import Calibrator, Isotonic, Line, Logistic, Steps
from tidyboost.tailors.fitted import FittedTailor
from tidyboost.tailors.outcome_scale import OutcomeScale, Transform


def apply_tailor(tailor: FittedTailor, predicted: Predicted, outcome: Outcome) -> Predicted:
    """Apply each adjustment in turn. An interval leaves the predictions as they are."""
    for name, args in tailor.spec.adjustments.items():
        values = predicted.values
        match name:
            case "probability_threshold":
                prob, event = values.take(tailor.event), tailor.event
                classes = where(prob >= args["threshold"], event, 1 - event)
                predicted = Predicted(values, missing_with(prob, classes))
            case "probability_calibration" | "numeric_calibration":
                if tailor.calibrator:
                    predicted = Predicted.of(_calibrated(tailor.calibrator, values), outcome)
            case "numeric_range":
                predicted = Predicted(clip(values, args["lower_limit"], args["upper_limit"]))
            case "outcome_scale" if tailor.scale and tailor.smearing:
                smeared = _backward(tailor.scale, values + tailor.smearing.residuals)
                predicted = Predicted(affine(smeared, tailor.smearing.weights))
            case "outcome_scale" if tailor.scale:
                predicted = Predicted(_backward(tailor.scale, values))
            case "predictions_custom" if outcome.is_numeric:
                expression = Expression(args["pred"])
                each = (as_numbers(evaluate(expression, {".pred": x})) for x in values.columns())
                predicted = Predicted(sort(missing_with(values, hstack(each))))
            case "conformal_interval":
                pass
            case _:
                refuse(f"adjust_{name}() in {outcome.mode}", "Take it out of the tailor")
    return predicted


def _calibrated(calibrator: Calibrator, x: Tensor) -> Tensor:
    match calibrator:
        case Line(intercept, slope):
            return x * slope + intercept
        case Steps(knots, values):
            return interp(x, knots, values)
        case Isotonic(curves):
            return normalize(hstack(map(_calibrated, curves, x.columns())))
        case Logistic(floor, intercepts, slopes):
            logs = log(x + floor)
            return softmax(affine(logs.take(range(1, x.width)) - logs.take(0), slopes, intercepts))


def _backward(scale: OutcomeScale, x: Tensor) -> Tensor:
    for transform in reversed(scale.transforms):
        x = _inverse(transform, x)
    return clip(x, -scale.limit, scale.limit)


def _inverse(transform: Transform, z: Tensor) -> Tensor:
    factor, origin = transform.factor, transform.origin
    match transform.name:
        case "linear":
            return z / factor + origin
        case "log":
            return exp(z)
        case "log1p":
            return expm1(z)
        case "exp":
            return log(clip(z, 0))
        case "power":
            size = op("Pow", abs(clip(z, 0) if transform.needs_positive else z), 1 / factor)
            return size if transform.needs_positive else where(z < 0, -size, size)
        case "box_cox":
            return exp(_logs(z, factor) + origin)
        case "yeo_johnson":
            sign, power = (-1, 2 - factor) if origin < 0 else (1, factor)
            zero = sign * float(transform.forward(np.zeros(1))[0])
            main = expm1(_logs(z * sign, power) + abs(origin))
            other = -expm1(_logs((zero - z * sign) * math.exp(power * abs(origin)), 2 - power))
            return where(z * sign >= zero, main, other) * sign


def _logs(z: Tensor, power: float) -> Tensor:
    """Invert the Box-Cox transformation, as far as the logarithms."""
    return log1p(clip(z * power, -1)) / power if power else z
