"""Measurements of a saved model: accuracy, false alarms on ordinary text, bias and robustness."""

from amharic_hate.errors import translate_import_errors

with translate_import_errors():
    from amharic_hate.audit.run import OUTPUT_FILES, AuditReport, load_audit_corpora, run_audit

__all__ = ["OUTPUT_FILES", "AuditReport", "load_audit_corpora", "run_audit"]
