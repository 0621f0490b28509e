"""Reading data files: JSON Lines, spreadsheets' tables and data frames."""
