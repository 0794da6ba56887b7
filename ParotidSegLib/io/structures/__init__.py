"""Which of the structures drawn on a scan are the glands."""
