"""One set of attacks for every system, and one judge of what a client saw of them."""
