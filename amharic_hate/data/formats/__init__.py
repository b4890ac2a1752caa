"""One module per file format. Each reader yields DataFrames that are indexed by row number."""
