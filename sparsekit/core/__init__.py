"""Problems, solvers, results, and the work that every solver shares."""
