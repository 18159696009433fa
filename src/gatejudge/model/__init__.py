"""Cases, trajectories, results, matchers and redaction: plain data and pure functions, with no I/O."""
