"""Starting, pausing and ending the runs of a job."""
