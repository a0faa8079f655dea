"""Stand-ins for the vendors' APIs, written from their specifications, and the suites that run on them."""
