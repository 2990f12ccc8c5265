"""The verb `to_onnx`. Its work needs the layers above, and two optional libraries."""

import os

from tidyboost.arguments import file_path
from tidyboost.data.frames import NewData
from tidyboost.runtime.extras import import_extra


def to_onnx(
    model: object, /, path: str | os.PathLike[str], *, check_data: NewData | None = None
) -> None:
    """Export a fitted model as an ONNX file, which predicts in any language that has onnxruntime.

    The file has the model's formula or recipe, and its tailor. It takes a vector for each raw
    column, and gives one for each column of `predict`. It is written only once onnxruntime has
    matched `predict` to a relative 1e-5. This needs the `onnx` extra.

    Args:
        model: A fitted model or a fitted stack.
        path: The file to write, such as "model.onnx". Its folder must exist.
        check_data: The rows on which to compare the file with `predict`. Nothing of them is
            stored. Default: rows that are made up from the model's `input_schema`.

    Raises:
        SpecError: If a step, an engine or an option has no ONNX form. The message names it.
        FitError: If onnxruntime's predictions differ.
        SavedFileError: If the file cannot be written.

    Examples:
        >>> import onnxruntime
        >>> train = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2.0, 5.0, 5.0, 8.0]})
        >>> tb.linear_reg().fit("y ~ x", train).to_onnx("model.onnx")
        >>> session = onnxruntime.InferenceSession("model.onnx")
        >>> session.run([".pred"], {"x": np.array([0.0, 10.0])})[0].round(1).tolist()
        [0.5, 18.5]
    """
    path = file_path("path", path)
    import_extra("tidyboost.onnx.export", "to_onnx()").export(model, path, check_data)
