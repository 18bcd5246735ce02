"""From residuals to weights."""
