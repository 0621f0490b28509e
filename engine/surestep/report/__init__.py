"""What people and their tools are shown: findings, graphs and reports."""
