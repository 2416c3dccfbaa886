"""The hierarchy that the partitions at different k form together."""
