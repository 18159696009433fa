"""Checking a judge against people's labels, and correcting its rate."""
