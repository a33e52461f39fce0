"""The same as `batman train`."""

import sys

from batman_cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
