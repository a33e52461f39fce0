"""A report: one HTML page that needs no other file, beside its plots and its games as files."""

from batman_env.evaluation.report.page import REPORT_FILES, write_report

__all__ = ["REPORT_FILES", "write_report"]
