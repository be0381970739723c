"""Which arm of a log is the best, and whether a test may stop. docs/proofs/comparison.md."""
