"""The default method, which joins the two papers."""
