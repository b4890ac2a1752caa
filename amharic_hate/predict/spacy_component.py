"""The spaCy pipeline component "amharic_hate". spaCy imports this module through an entry point."""

from collections.abc import Iterable, Iterator

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from amharic_hate.predict.classifier import Classifier, load

COMPONENT_NAME = "amharic_hate"


class SpacyComponent:
    """Adds the class probabilities to `doc.cats`, and `Prediction.to_dict()` as `doc._.amharic_hate`."""

    def __init__(self, classifier: Classifier, explain: bool) -> None:
        self.classifier, self.explain = classifier, explain

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        """Annotate `docs` in batches of `batch_size`, and yield them in order."""
        for batch in minibatch(docs, batch_size):
            predictions = self.classifier.classify([doc.text for doc in batch], explain=self.explain)
            for doc, prediction in zip(batch, predictions, strict=True):
                doc.cats.update(prediction.scores)
                doc._.set(COMPONENT_NAME, prediction.to_dict())
                yield doc


Doc.set_extension(COMPONENT_NAME, default=None, force=True)


@Language.factory(COMPONENT_NAME, assigns=["doc.cats", f"doc._.{COMPONENT_NAME}"])
def create_component(
    nlp: Language,
    name: str,
    model: str | None = None,
    fast: bool = False,
    hate_share: float | None = None,
    precision: float | None = None,
    recall: float | None = None,
    explain: bool = False,
) -> SpacyComponent:
    """Build the component. `model` is a model directory; other options are as in `load` and `classify`."""
    classifier = load(model, fast=fast, hate_share=hate_share, precision=precision, recall=recall)
    return SpacyComponent(classifier, explain)
