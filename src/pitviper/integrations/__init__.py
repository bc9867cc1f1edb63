"""Thin adapters to other toolkits."""
