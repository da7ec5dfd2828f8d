"""As much of the NBD protocol as the recorder and the probe need, with no C library."""
