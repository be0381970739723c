"""`Shared`: one learner for all the workers of a service, kept in a database."""
