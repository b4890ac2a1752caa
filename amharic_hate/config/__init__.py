"""The validated run configuration, and the unfitted model that it describes."""

from amharic_hate.errors import translate_import_errors

with translate_import_errors():
    from amharic_hate.config.settings import Config

__all__ = ["Config"]
