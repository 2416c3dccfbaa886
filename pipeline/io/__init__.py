"""Reading users' files and writing exports. `formats` lists every input format."""
