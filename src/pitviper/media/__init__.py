"""Decoding, pairing and cropping of frames."""
