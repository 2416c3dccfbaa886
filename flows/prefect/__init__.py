"""The sweep as Prefect flows and deployments."""
