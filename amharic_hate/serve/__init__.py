"""The HTTP API and the review page. Nothing here imports a training library."""

from amharic_hate.errors import translate_import_errors

with translate_import_errors("serve"):
    from amharic_hate.serve.app import create_app
    from amharic_hate.serve.server import run_server

__all__ = ["create_app", "run_server"]
