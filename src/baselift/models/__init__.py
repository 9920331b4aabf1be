"""Models that were fitted elsewhere: what they read, and how they are asked."""
