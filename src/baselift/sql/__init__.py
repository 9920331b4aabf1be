"""The SQL of a rule: its parsed form, and the Polars expressions that work it out."""
