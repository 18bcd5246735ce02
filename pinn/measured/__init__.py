"""Identification from measured displacements: `calibrate`'s search, with a network as the model."""
