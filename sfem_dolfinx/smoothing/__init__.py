"""From cells to smoothing domains and their gradient operator."""
