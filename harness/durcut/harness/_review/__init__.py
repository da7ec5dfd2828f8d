"""What the review site and `durcut explain` show: results, findings and their counterexamples.

See docs/review-site.md.
"""
