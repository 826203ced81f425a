"""The speed table: every command and function beside its fastest peer. See `__main__.py`."""
