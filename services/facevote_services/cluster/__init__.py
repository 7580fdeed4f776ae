"""`facevote run --cluster`: Ray decides where cameras run, and each of its nodes runs an ordinary supervisor."""
