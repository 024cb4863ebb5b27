"""What `auto`, `best-subset`, `omp` and `lasso` do under the binomial and Poisson families."""

FAMILIES = ("gaussian", "binomial", "poisson")
