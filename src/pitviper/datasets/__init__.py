"""Readers of labelled footage."""
