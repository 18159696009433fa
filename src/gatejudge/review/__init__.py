"""Improving the suite and the judge: sample, calibrate, probe, draft, promote, triage, audit."""
