"""The Bayesian filter: motion prior, posterior and tracking state."""
