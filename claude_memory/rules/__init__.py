"""The third tier: rules files and the blocks rendered from them."""
