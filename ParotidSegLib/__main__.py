"""`python -m ParotidSegLib` is the `parotidseg` command."""

from .cli import main

raise SystemExit(main())
