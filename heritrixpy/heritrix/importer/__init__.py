"""Turning a Heritrix job into one of ours."""
