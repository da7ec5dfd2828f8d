"""BFS under the shared simulator."""
