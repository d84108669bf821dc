#!/usr/bin/env python
"""`python manage.py COMMAND` is the same as `flaskeval COMMAND`."""

from flaskeval.cli import main

if __name__ == "__main__":
    main()
