"""HTML output: the self-contained report, and a summary for notebooks."""

lazy from deme.report.context import render_report, render_summary

__all__ = ["render_report", "render_summary"]
