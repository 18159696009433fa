"""Many evaluations: suites, the runner, the store, statistics and comparison."""
