"""The same as `batman benchmark`."""

import sys

from batman_cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "benchmark")
    main()
