"""Find the head in a scan, fit each side to a template, and cut out the gland regions."""
