"""Tables and saved state, in and out."""
