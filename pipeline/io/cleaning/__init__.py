"""What is set aside before texts are counted and embedded, and which texts repeat others."""
