"""`durcut campaign`: many independent jobs, on local processes or on a Dask cluster."""
