"""The review site. Its `web/` folder has the templates, one style sheet and one script."""
