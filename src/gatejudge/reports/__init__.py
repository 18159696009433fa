"""A run as text, JUnit, Markdown or HTML."""
