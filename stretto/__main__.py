"""`python -m stretto` is the `stretto` command."""

import sys

from stretto.cli.main import main

sys.exit(main())
