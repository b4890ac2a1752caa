"""Conversion of a fitted model to the form that `Classifier` runs and `save_model` writes."""

from amharic_hate.models.base import Model, get_leaf_models
from amharic_hate.predict.saved_model import SavedModel


def export_model(model: Model) -> SavedModel:
    """Return the fitted `model` as a `SavedModel`, which needs no training library."""
    preprocessor = model.get_preprocessor()
    members = model.get_member_scorers(portable=True)
    leaves = get_leaf_models(model)
    fast_names = [leaf.name for leaf in leaves if leaf.is_fast]
    if len(fast_names) < len(leaves):
        fast_names = [name for name in fast_names if name in members]
    return SavedModel(
        classes=[str(label) for label in model.classes_],
        preprocessor=preprocessor,
        scorer=model.build_scorer(portable=True),
        members=members,
        fast_member=next(iter(fast_names), None),
        class_priors=model.class_priors_,
        decision_weights=model.get_decision_weights(),
        checks_language=preprocessor.is_amharic,
    )
