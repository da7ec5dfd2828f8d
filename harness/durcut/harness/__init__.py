"""All that runs other programs: provers, the NBD recorder and the probe."""
