"""The local page of `pitviper view`."""
