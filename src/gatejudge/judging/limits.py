"""Limits on rubrics, evidence and replies, set above what real users bring."""

MAX_EVIDENCE_CHARS = 400_000
"""One piece of evidence as JSON, unless its rubric sets `max_chars`. That is some 100,000 tokens."""

MAX_PROMPT_CHARS = 1_000_000
"""A rendered rubric, and any value that its template builds."""

MAX_TEMPLATE_STEPS = 100_000
"""Loop rounds, calls and includes in one rendering."""

MAX_INCLUDES = 1_000

MAX_CRITERIA = 200

MAX_REPLY_CHARS = 1_000_000
