"""The model registry. Each model is a scikit-learn estimator from raw texts to class probabilities."""

from amharic_hate.errors import translate_import_errors

with translate_import_errors():
    from amharic_hate.models.anomaly.cvdd import Cvdd
    from amharic_hate.models.anomaly.deep_sad import DeepSad
    from amharic_hate.models.anomaly.oc_svm import OcSvm
    from amharic_hate.models.base import Model, is_detector_only, iter_models
    from amharic_hate.models.chi2 import Chi2
    from amharic_hate.models.export import export_model
    from amharic_hate.models.fasttext import FastText
    from amharic_hate.models.hate_swarm import HateSwarm
    from amharic_hate.models.neural.cnn_gru import CnnGru
    from amharic_hate.models.neural.encoder_cnn_lstm import EncoderCnnLstm
    from amharic_hate.models.neural.hate_detector import HateDetector
    from amharic_hate.models.neural.ngram_mlp import NgramMlp
    from amharic_hate.models.neural.rnn import Rnn
    from amharic_hate.models.neural.transformer import Transformer
    from amharic_hate.models.ngram import Ngram
    from amharic_hate.models.topic_svm import TopicSvm
    from amharic_hate.models.wrappers.augmented import Augmented
    from amharic_hate.models.wrappers.blend import Blend
    from amharic_hate.models.wrappers.calibrated import Calibrated
    from amharic_hate.models.wrappers.repeated import Repeated
    from amharic_hate.models.wrappers.resampled import Oversampled, Undersampled
    from amharic_hate.models.wrappers.two_step import TwoStep
    from amharic_hate.models.wrappers.windowed import Windowed

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (
        *(Blend, CnnGru, Ngram),
        *(Rnn, NgramMlp, FastText, Chi2, HateSwarm, TopicSvm),
        *(Transformer, HateDetector, EncoderCnnLstm),
        *(TwoStep, Undersampled, Oversampled, Repeated),
        *(DeepSad, OcSvm, Cvdd),
    )
}

__all__ = [
    "MODELS",
    "Augmented",
    "Blend",
    "Calibrated",
    "CnnGru",
    "Model",
    "Ngram",
    "Windowed",
    "export_model",
    "is_detector_only",
    "iter_models",
]
