"""Work that runs off the main thread, on copies, and the runner that hands it back."""
