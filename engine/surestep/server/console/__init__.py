"""The page where people answer questions, follow runs and try workflows, and the data that it reads."""
