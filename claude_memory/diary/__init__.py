"""The first tier: session entries, and what is learned from them."""
