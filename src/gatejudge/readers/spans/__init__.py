"""Traces made of spans: one file for each export, and for each convention of attributes."""
