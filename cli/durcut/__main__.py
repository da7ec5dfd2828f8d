"""`python -m durcut`, for where the scripts folder is not on PATH."""

from durcut._cli import main

if __name__ == "__main__":  # a campaign's workers import this module again
    main(prog_name="durcut")
