"""Material constants from measurements."""
