"""What every layer uses: errors, checks on parameters, compilation and arithmetic."""
