"""The `pitviper` command: thin shells over the library."""
