"""Our estimators: thin scikit-learn shells over the kernels that their routes also use."""
