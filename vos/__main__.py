"""`python -m vos`, and `accelerate launch -m vos`."""

import sys

from vos.cli import main

if __name__ == "__main__":
    sys.exit(main())
