"""Speed, memory and accuracy, against peers in the same run: `python -m benchmarks`."""
