"""Following one thin part between clicked points, and growing the path to the part's width."""
