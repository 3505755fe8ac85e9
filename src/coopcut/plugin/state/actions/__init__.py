"""What the buttons do. Each action takes the session."""
