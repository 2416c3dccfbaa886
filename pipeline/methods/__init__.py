"""The clustering methods, by family. `registry` lists them all."""
