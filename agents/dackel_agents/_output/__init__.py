"""Helpers for output: progress, folders, CSV files, HTML pages, and errors for missing extras."""
