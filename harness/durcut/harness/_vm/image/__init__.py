"""What a guest boots from. Each part is built on first use, without root, and cached."""
