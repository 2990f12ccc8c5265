"""The commands and their own options."""

from typing import Any, Literal

import click

from tidyboost.automl.spec import auto_ml
from tidyboost.cli.messages import note, plain_messages, say
from tidyboost.cli.options import FORMATS, predicts, takes_model, takes_table
from tidyboost.cli.predicting import write_predictions
from tidyboost.cli.reading import PIPE, Source, open_rows
from tidyboost.cli.showing import description, ranking
from tidyboost.cli.training import training_table
from tidyboost.cli.writing import format_of, open_output
from tidyboost.errors import SpecError, counted
from tidyboost.evaluation.control import control_grid
from tidyboost.saving.verbs import to_bytes
from tidyboost.serving import server
from tidyboost.serving.predictors import Predictor


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with plain_messages():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tidyboost")
def tidyboost() -> None:
    """Fit a model to a table, and put a saved model to work."""


@tidyboost.command()
@click.option("--outcome", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to save the model.")
@click.option(
    "--mode",
    type=click.Choice(["classification", "regression"]),
    help="Needed if the outcome holds whole numbers.",
)
@click.option("--minutes", type=float, help="Time to search. Default: 1, without --max-models.")
@click.option("--max-models", type=int, help="Candidates to try. Default: no limit.")
@click.option("--metric", help="Such as roc_auc or mae. Default: mn_log_loss or rmse.")
@click.option("--event-level", metavar="CLASS", help="The class that recall or f_meas is about.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave out; repeat for more.")
@click.option(
    "--categorical", multiple=True, metavar="COLUMN", help="Read as labels; repeat for more."
)
@click.option("--seed", type=int, default=0, help="Seed of the folds and the fits. Default: 0.")
@click.option("--checkpoint", metavar="FILE", help="Keep the fits here, to resume if stopped.")
@takes_table
def fit(
    source: Source,
    outcome: str,
    output: str,
    mode: Literal["classification", "regression"] | None,
    minutes: float | None,
    max_models: int | None,
    metric: str | None,
    drop: tuple[str, ...],
    categorical: tuple[str, ...],
    **control: Any,
) -> None:
    """Find a good model for a table, and save it.

    DATA is a CSV or Parquet file, or - for the standard input. The search is auto_ml's, and its
    ranking is printed.
    """
    if output == PIPE:
        raise SpecError("A model is saved to a file. Give --output a name, such as model.zip.")
    spec = auto_ml(
        mode,
        time_limit=minutes,
        max_models=max_models,
        metric=metric,
        control=control_grid(**control),
    )
    with open_output(output, [source.path, control["checkpoint"]]) as file:
        with open_rows(source) as rows:
            formula, table = training_table(rows, outcome, drop, categorical)
        model = spec.fit(formula, table)
        file.write(to_bytes(model))
    say(ranking(model))
    columns = counted(table.shape[1] - 1, "predictor")
    note(f"Saved {output!r}, which learned from {counted(len(table), 'row')} and {columns}.")


@tidyboost.command()
@takes_model
@click.option("-o", "--output", default=PIPE, metavar="FILE", help="Default: standard output.")
@click.option("--output-format", type=FORMATS, help="Default: by the output's suffix, or CSV.")
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Copy to the output; repeat for more."
)
@predicts
@takes_table
def predict(
    model: Predictor,
    model_path: str,
    source: Source,
    output: str,
    output_format: str | None,
    keep: tuple[str, ...],
    **asked: Any,
) -> None:
    """Predict each row of a table with a saved model.

    DATA is a CSV or Parquet file of any length, or - for the standard input.
    """
    output_format = output_format or format_of(output)
    with open_output(output, [model_path, source.path]) as file, open_rows(source) as rows:
        write_predictions(model, rows, keep, asked, file, output_format)


@tidyboost.command()
@takes_model
def show(model: Predictor, model_path: str) -> None:
    """Show a saved model's steps, inputs and versions."""
    say(description(model, model_path))


@tidyboost.command()
@takes_model
@click.option("--host", default="127.0.0.1", help="Default: 127.0.0.1, for this machine only.")
@click.option("--port", type=int, default=8000, help="Default: 8000.")
@predicts
@click.option(
    "--max-bytes", type=int, default=server.MAX_BYTES, help="The largest request. Default: 10 MB."
)
def serve(model: Predictor, model_path: str, **options: Any) -> None:
    """Serve a saved model's predictions over HTTP, until Ctrl-C."""
    server.serve(model, **options)


@tidyboost.command()
def warm() -> None:
    """Compile the built-in engines now, so that no fit or prediction waits for it."""
    from tidyboost.cli.warming import compile_kernels  # which loads numba

    compile_kernels()
    say("Every engine is compiled.")
