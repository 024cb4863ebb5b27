"""The likelihoods and the prior."""
