"""The shell of a learner whose choices are a new list of candidates in each round."""
