"""Action sets: what a learner may choose in a round."""
