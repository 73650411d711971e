"""What happened in a run: bags, metrics and evaluation."""
