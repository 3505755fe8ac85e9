"""A prior over shapes: `frame` aligns them, `prior` learns them, and `placing` fits them."""
