"""What programs mean, and how long they take."""
