"""Observers: frames and a region in, scored boxes out."""
