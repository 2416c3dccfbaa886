"""What changes a stored taxonomy: edits, updates, refits and the forgetting of rows."""
