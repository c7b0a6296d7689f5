import sys

from nmemory.cli import main

sys.exit(main())
