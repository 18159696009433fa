"""Rubrics, evidence, judges, and what saves asking them twice."""
