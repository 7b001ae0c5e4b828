"""What other packages add to heritrixpy, and what they may rely on."""
