"""The monitoring report: prevalence with confidence intervals, threats, targets and coordinated posts."""

from amharic_hate.monitoring.design import SampleDesign, cache_design, draw_sample
from amharic_hate.monitoring.near_duplicates import cluster_signatures, compute_signatures, find_clusters
from amharic_hate.monitoring.page import render_report
from amharic_hate.monitoring.posts import build_post_frame, prepare_posts
from amharic_hate.monitoring.report import build_report
from amharic_hate.monitoring.run import write_report
from amharic_hate.monitoring.workbook import write_report_workbook

__all__ = [
    "SampleDesign",
    "build_post_frame",
    "build_report",
    "cache_design",
    "cluster_signatures",
    "compute_signatures",
    "draw_sample",
    "find_clusters",
    "prepare_posts",
    "render_report",
    "write_report",
    "write_report_workbook",
]
