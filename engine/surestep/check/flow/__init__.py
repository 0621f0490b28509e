"""What holds on each way through the steps of a workflow."""
