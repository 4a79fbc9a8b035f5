"""The web app: a thin front on the library, with accounts and a queue."""
