"""Tell whether an AI agent behaved well: cheap rules gate a rubric judge."""
