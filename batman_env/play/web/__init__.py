"""`batman play --web`: a page, and the small server behind it."""
