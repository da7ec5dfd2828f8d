"""`durcut record`: an NBD proxy that writes down the history that passes through it."""
