"""From a point to displacement and stress, with their derivatives."""
