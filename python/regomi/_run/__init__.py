"""What surrounds a call: progress, executors, panics and missing extras."""
