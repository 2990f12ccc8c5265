"""Every verb's function form, each made from the method of its main class."""

from tidyboost.ensembles import DataStack, ModelStack
from tidyboost.fitted import FittedModel
from tidyboost.generics.forwarding import function_form
from tidyboost.models import ModelSpec
from tidyboost.recipes import PreparedRecipe, Recipe
from tidyboost.results import PerfMod, TuneResults
from tidyboost.scoring import ConfusionMatrix
from tidyboost.tailors import Tailor
from tidyboost.workflow_sets import WorkflowSet
from tidyboost.workflows import Workflow

finalize_model = function_form(ModelSpec.finalize_model)
fit_xy = function_form(ModelSpec.fit_xy)
set_args = function_form(ModelSpec.set_args)
set_engine = function_form(ModelSpec.set_engine)
set_mode = function_form(ModelSpec.set_mode)
translate = function_form(ModelSpec.translate)

add_role = function_form(Recipe.add_role)
finalize_recipe = function_form(Recipe.finalize_recipe)
set_time = function_form(Recipe.set_time)
prep = function_form(Recipe.prep)
bake = function_form(PreparedRecipe.bake)
juice = function_form(PreparedRecipe.juice)

adjust_conformal_interval = function_form(Tailor.adjust_conformal_interval)
adjust_numeric_calibration = function_form(Tailor.adjust_numeric_calibration)
adjust_numeric_range = function_form(Tailor.adjust_numeric_range)
adjust_outcome_scale = function_form(Tailor.adjust_outcome_scale)
adjust_predictions_custom = function_form(Tailor.adjust_predictions_custom)
adjust_probability_calibration = function_form(Tailor.adjust_probability_calibration)
adjust_probability_threshold = function_form(Tailor.adjust_probability_threshold)

add_case_weights = function_form(Workflow.add_case_weights)
add_formula = function_form(Workflow.add_formula)
add_model = function_form(Workflow.add_model)
add_recipe = function_form(Workflow.add_recipe)
add_tailor = function_form(Workflow.add_tailor)
remove_tailor = function_form(Workflow.remove_tailor)
update_tailor = function_form(Workflow.update_tailor)
add_variables = function_form(Workflow.add_variables)
remove_case_weights = function_form(Workflow.remove_case_weights)
remove_formula = function_form(Workflow.remove_formula)
remove_model = function_form(Workflow.remove_model)
remove_recipe = function_form(Workflow.remove_recipe)
remove_variables = function_form(Workflow.remove_variables)
update_case_weights = function_form(Workflow.update_case_weights)
update_formula = function_form(Workflow.update_formula)
update_model = function_form(Workflow.update_model)
update_recipe = function_form(Workflow.update_recipe)
update_variables = function_form(Workflow.update_variables)

forecast = function_form(FittedModel.forecast)
update_history = function_form(FittedModel.update_history)
plot_forecast = function_form(FittedModel.plot_forecast)
oob_metrics = function_form(FittedModel.oob_metrics)
oob_predictions = function_form(FittedModel.oob_predictions)
plot_decision_regions = function_form(FittedModel.plot_decision_regions)
plot_shap_beeswarm = function_form(FittedModel.plot_shap_beeswarm)
plot_shap_waterfall = function_form(FittedModel.plot_shap_waterfall)
plot_tree = function_form(FittedModel.plot_tree)
multi_predict = function_form(FittedModel.multi_predict)
extract_members = function_form(FittedModel.extract_members)
glance = function_form(FittedModel.glance)
to_onnx = function_form(FittedModel.to_onnx)
partial_dependence = function_form(FittedModel.partial_dependence)
shap_values = function_form(FittedModel.shap_values)
vi = function_form(FittedModel.vi)
vip = function_form(FittedModel.vip)

collect_choices = function_form(TuneResults.collect_choices)
extract_inner_results = function_form(TuneResults.extract_inner_results)
plot_race = function_form(TuneResults.plot_race)
conf_mat_resampled = function_form(TuneResults.conf_mat_resampled)
filter_parameters = function_form(TuneResults.filter_parameters)
select_best = function_form(TuneResults.select_best)
select_by_one_std_err = function_form(TuneResults.select_by_one_std_err)
select_by_pct_loss = function_form(TuneResults.select_by_pct_loss)
show_best = function_form(TuneResults.show_best)
contrast_models = function_form(PerfMod.contrast_models)

add_candidates = function_form(DataStack.add_candidates)
blend_predictions = function_form(DataStack.blend_predictions)
collect_parameters = function_form(ModelStack.collect_parameters)
fit_members = function_form(ModelStack.fit_members)

extract_workflow_set_result = function_form(WorkflowSet.extract_workflow_set_result)
option_add = function_form(WorkflowSet.option_add)
option_remove = function_form(WorkflowSet.option_remove)
rank_results = function_form(WorkflowSet.rank_results)
workflow_map = function_form(WorkflowSet.workflow_map)

# Unrelated classes share the verbs below, each with arguments of its own, so type checkers get
# them from shared.pyi. Checkers take any `TYPE_CHECKING` to be true. Jedi takes only the one in
# `typing` to be, so editors that use it read these lines, and show the real parameters.
TYPE_CHECKING = False
if not TYPE_CHECKING:
    as_sklearn = function_form(Workflow.as_sklearn)
    augment = function_form(FittedModel.augment)
    autoplot = function_form(TuneResults.autoplot)
    collect_extracts = function_form(TuneResults.collect_extracts)
    collect_metrics = function_form(TuneResults.collect_metrics)
    collect_notes = function_form(TuneResults.collect_notes)
    collect_predictions = function_form(TuneResults.collect_predictions)
    extract_fit_engine = function_form(FittedModel.extract_fit_engine)
    extract_fit_parsnip = function_form(FittedModel.extract_fit_parsnip)
    extract_parameter_set_dials = function_form(Workflow.extract_parameter_set_dials)
    extract_preprocessor = function_form(Workflow.extract_preprocessor)
    extract_recipe = function_form(FittedModel.extract_recipe)
    extract_spec_parsnip = function_form(Workflow.extract_spec_parsnip)
    extract_tailor = function_form(Workflow.extract_tailor)
    extract_workflow = function_form(TuneResults.extract_workflow)
    finalize_workflow = function_form(Workflow.finalize_workflow)
    fit = function_form(Workflow.fit)
    fit_best = function_form(TuneResults.fit_best)
    predict = function_form(FittedModel.predict)
    summary = function_form(ConfusionMatrix.summary)
    tidy = function_form(FittedModel.tidy)

    fit_resamples = function_form(Workflow.fit_resamples)
    last_fit = function_form(Workflow.last_fit)
    tune_bayes = function_form(Workflow.tune_bayes)
    tune_grid = function_form(Workflow.tune_grid)
    tune_iterations = function_form(Workflow.tune_iterations)
    tune_nested = function_form(Workflow.tune_nested)
    tune_optuna = function_form(Workflow.tune_optuna)
    tune_race_anova = function_form(Workflow.tune_race_anova)
    tune_sim_anneal = function_form(Workflow.tune_sim_anneal)

    __all__ = sorted(name for name, value in globals().items() if hasattr(value, "__wrapped__"))
