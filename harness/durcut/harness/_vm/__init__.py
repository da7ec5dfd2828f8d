"""`durcut vm`: a Linux guest whose disk is an NBD target, under faults."""
