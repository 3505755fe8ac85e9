"""Corrections that stay where they are made."""
