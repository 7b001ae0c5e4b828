"""Heritrix's job files and scripts."""
