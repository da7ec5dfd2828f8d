"""Programs that run in the guest. They have Python's standard library, and what is sent along."""
