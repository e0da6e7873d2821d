"""``python -m texseg``."""

from texseg.cli import main

raise SystemExit(main())
