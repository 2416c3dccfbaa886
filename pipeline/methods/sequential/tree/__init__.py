"""Top-down sequential IB, which finds many themes and the tree that they form."""
