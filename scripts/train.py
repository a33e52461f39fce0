"""The same as `batman train`."""

import sys

from batman_cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    main()
