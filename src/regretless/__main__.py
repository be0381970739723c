"""`python -m regretless`."""

import sys

from regretless.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
