"""What the report, the plots and the command line share in showing a result."""
