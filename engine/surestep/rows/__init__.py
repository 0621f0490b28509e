"""Data files in, result files out: JSON Lines and spreadsheets' tables."""
