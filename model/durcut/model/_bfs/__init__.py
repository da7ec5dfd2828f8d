"""BFS: a file service in a TEE. `specs/bfs` is its spec, and `durcut.model.bfs` its public face."""
