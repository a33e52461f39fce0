"""The same as `batman evaluate`."""

import sys

from batman_cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "evaluate")
    main()
