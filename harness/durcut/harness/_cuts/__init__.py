"""Disk images from a log of writes: replayed, compared with a real disk, or cut by a crash."""
