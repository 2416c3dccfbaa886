"""What lies beside a taxonomy: the scores and clusters at each k, and how those nest."""
