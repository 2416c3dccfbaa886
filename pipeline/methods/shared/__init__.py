"""The parts that methods of more than one family are built from."""
