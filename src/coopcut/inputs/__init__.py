"""From the user's arrays to a prepared image and checked prompts."""
