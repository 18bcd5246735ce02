"""From `Fields` to the residuals that training makes small."""
