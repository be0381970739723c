"""Reports that span several runs."""
